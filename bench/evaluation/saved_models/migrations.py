"""Bringing a model that an earlier version saved up to date."""

import numpy as np

from bench.methods.method import Arrays, Method
from bench.methods.windows import WindowMethod


def migrated_state(method: Method, state: Arrays) -> Arrays:
    """The arrays of a format 1 model. A window method's names now begin with the part that they belong to."""
    if not isinstance(method, WindowMethod):
        return state
    renamed = {_window_array_name(name): array for name, array in state.items()}
    renamed["abstains"] = np.array(False)  # It labelled windows without features like any others.
    return {**state, **renamed}  # A subclass with its own `restore` still finds its own names.


def _window_array_name(name: str) -> str:
    if name in ("classes", "background", "window"):
        return name
    if name in ("svm_weights", "svm_bias", "svm_cost"):
        return name.replace("svm_", "head.")
    return name.replace("decoder_", "decoder.") if name.startswith("decoder_") else f"encoder.{name}"
