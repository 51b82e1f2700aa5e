"""From what the user typed to a dataset."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bench.core.recording import StreamName
from bench.datasets.consistency import consistent
from bench.datasets.dataset import Dataset, Opening
from bench.datasets.locating import anchored, loader_in, locate_present
from bench.datasets.plugin import open_plugin
from bench.datasets.settings import updated


def open_dataset(spec: str | Path, options: Mapping[str, str] | None = None) -> Dataset:
    """Open a dataset. Its streams are read only when they are called.

    Parameters
    ----------
    spec : `NAME` (in `$BENCH_DATA/NAME`), `NAME=DIR`, a folder in the own-data format, or `FILE.py:FUNCTION`.
    options : The loader's settings, as typed after `--set data.`.

    Examples
    --------
    >>> len(open_dataset("tabletop", {"subjects": "2", "chains": "0"}).recordings)
    32
    """
    spec, options = str(spec.absolute()) if isinstance(spec, Path) else spec, options or {}
    dataset = _load(spec, {key: value for key, value in options.items() if key != "may_repeat"})
    dataset = replace(dataset, tracks_checked=True, opening=Opening(anchored(spec), dict(options)))
    if "may_repeat" not in options:
        return dataset
    stated = updated(_ForAnyLoader(), {"may_repeat": options["may_repeat"]})
    return replace(dataset, may_repeat=stated.may_repeat)


@dataclass(frozen=True)
class _ForAnyLoader:
    may_repeat: tuple[StreamName, ...] = ()


def _load(spec: str, options: Mapping[str, str]) -> Dataset:
    if loader := loader_in(spec):
        return open_plugin(*loader, options)
    card, folder = locate_present(spec)
    load = pkgutil.resolve_name(card.loader)
    return consistent(load(card, folder.absolute(), options) if folder else load(card, options), card.name)
