"""Where the presets, the datasets and the cache are kept."""

import os
from pathlib import Path
from typing import Literal

import platformdirs

PACKAGE = Path(__file__).resolve().parents[1]


def shipped(kind: Literal["datasets", "methods", "protocols"]) -> Path:
    """The folder of cards, presets or fold files: inside a wheel, or at the root of a checkout."""
    installed = PACKAGE / "_data" / kind
    return installed if installed.is_dir() else PACKAGE.parent / kind


def data_root() -> Path:
    """The folder that holds one sub-folder per dataset."""
    return Path(os.environ.get("BENCH_DATA") or platformdirs.user_data_dir("bench")).expanduser()


def cache_root() -> Path:
    """The folder of cached features."""
    return Path(os.environ.get("BENCH_CACHE") or platformdirs.user_cache_dir("bench")).expanduser()
