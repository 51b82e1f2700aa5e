"""Where the presets, the datasets and the cache are kept."""

import atexit
import logging
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import platformdirs

_log = logging.getLogger(__name__)

PACKAGE = Path(__file__).resolve().parents[1]
STARTED_NS = time.time_ns()
"""A source file that was edited after this may differ from the code that this process runs."""


def shipped(kind: Literal["datasets", "methods", "protocols"]) -> Path:
    """The folder of cards, presets or fold files: inside a wheel, or at the root of a checkout."""
    installed = PACKAGE / "_data" / kind
    return installed if installed.is_dir() else PACKAGE.parent / kind


def data_root() -> Path:
    """The folder that holds one sub-folder per dataset."""
    return Path(os.environ.get("BENCH_DATA") or platformdirs.user_data_dir("bench")).expanduser()


def cache_root() -> Path:
    """The folder of cached features: `$BENCH_CACHE`, else the user's cache folder, else a temporary one."""
    if given := os.environ.get("BENCH_CACHE"):
        return Path(given).expanduser()
    usual = platformdirs.user_cache_path("bench")
    with suppress(OSError):
        usual.mkdir(parents=True, exist_ok=True)
    return usual if os.access(usual, os.W_OK) else use_temporary_cache("BENCH_CACHE", "features")


def use_temporary_cache(variable: str, content: str) -> Path:
    """Make a cache folder that lasts until this process ends, for use where the usual one is read-only.

    Its name is random and only this user can enter it, so nobody else can plant code or features there.

    Parameters
    ----------
    variable
        The environment variable that is set to the folder, so that worker processes share it.
    content
        What the cache holds, in the plural, for the warning.
    """
    os.environ[variable] = folder = tempfile.mkdtemp(prefix="bench-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    _log.warning(
        "The usual cache folder is read-only, so %s are kept only until this program ends. "
        "To keep them, set %s to a folder of your own.",
        content,
        variable,
    )
    return Path(folder)
