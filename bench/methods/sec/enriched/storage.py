"""Learned parts to and from the named arrays of a saved model."""

from dataclasses import fields, is_dataclass
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from bench.methods.method import Arrays


def stored(name: str, part: Any) -> dict[str, NDArray[Any]]:
    """An array or a number under `name`; or a dataclass or a list of such parts, under `name.field`."""
    if isinstance(part, list):
        inner = {"length": len(part)} | {f"item{index}": item for index, item in enumerate(part)}
    elif is_dataclass(part):
        inner = {field.name: getattr(part, field.name) for field in fields(part)}
    else:
        return {name: np.asarray(part)}
    return {
        key: array
        for field, value in inner.items()
        for key, array in stored(f"{name}.{field}", value).items()
    }


def restored(name: str, kind: Any, state: Arrays) -> Any:
    """The part of type `kind` that `stored(name, part)` put into `state`."""
    if get_origin(kind) is list:
        indices = range(state[f"{name}.length"].item())
        return [restored(f"{name}.item{index}", get_args(kind)[0], state) for index in indices]
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(
            **{field: restored(f"{name}.{field}", own, state) for field, own in get_type_hints(kind).items()}
        )
    return np.array(state[name]) if state[name].ndim else state[name].item()
