"""Keeping what a method works out from one recording's arrays, so that each fold need not do it again."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from bench.methods.method import Arrays

_Result = TypeVar("_Result")

Memo = dict[str, tuple[Hashable, Any]]
"""For each kind of result, the latest one and the settings that it was made with."""


class WithMemo:
    """A base for arrays whose `memo` lasts for one run, so that a run's CPU time holds all its own work."""

    memo: Memo


def remembered(arrays: Arrays, kind: str, settings: Hashable, work_out: Callable[[], _Result]) -> _Result:
    """The result of `work_out`, which must depend on `arrays` and `settings` alone and never be changed."""
    memo = arrays.memo if isinstance(arrays, WithMemo) else {}
    if kind not in memo or memo[kind][0] != settings:
        memo[kind] = settings, work_out()
    result: _Result = memo[kind][1]
    return result
