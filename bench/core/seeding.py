"""Seeding the global random generators, whose state would otherwise depend on earlier work."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import numpy as np


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed `random`, `numpy.random` and, if it is loaded before or during the block, `torch`."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
    sys.meta_path.insert(0, finder := _SeedTorchOnImport(seed))
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


@contextmanager
def seeded_for_extraction() -> Iterator[None]:
    """One seed for all features, which all training seeds share. The caller's generators are put back."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    torch = sys.modules.get("torch")
    torch_state = torch.get_rng_state() if torch else None
    try:
        with seeded(0):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
        if torch:
            torch.set_rng_state(torch_state)


@dataclass(eq=False)
class _SeedTorchOnImport:
    """Importing torch takes seconds, so it is left to the methods that use it."""

    seed: int

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "torch" or not (spec := PathFinder.find_spec(name)):
            return None
        loader: Any = spec.loader
        load = loader.exec_module

        def load_and_seed(module: ModuleType) -> None:
            load(module)
            module.manual_seed(self.seed)

        loader.exec_module = load_and_seed
        return spec
