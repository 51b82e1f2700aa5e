"""Refusing what does not exist, before a verb spends a second on importing its libraries.

The verbs' own code would refuse the same, in the same words. An option that was left out, None, passes.
"""

from collections.abc import Sequence
from pathlib import Path

from bench.datasets.locating import loader_in, locate_present
from bench.io.files import is_folder, reading, require_existing
from bench.records.places import find_place, no_runs


def methods(*specs: str | None) -> None:
    """Methods' names, preset files, or `file.py:Class`."""
    from bench.methods.loading.names import require_method  # It reads metadata, which --help does not need.

    for spec in filter(None, specs):
        require_method(spec)
        if spec.endswith(".toml"):
            files(Path(spec).expanduser())
        elif code := loader_in(spec):
            files(code[0])


def datasets(*specs: str | None) -> None:
    """Datasets' names, folders, or `file.py:function`."""
    for spec in filter(None, specs):
        if code := loader_in(spec):
            files(code[0])
        else:
            locate_present(spec)


def files(*paths: Path | None) -> None:
    """Files that will be read."""
    for path in filter(None, paths):
        with reading(path):
            path.stat()


def inputs(wanted: str, *paths: Path | None) -> None:
    """Files or folders. `wanted` says what they should be."""
    for path in filter(None, paths):
        require_existing(path.expanduser(), wanted)


def runs(places: Sequence[str] | None, results: Path) -> None:
    """The runs at `places`; without any, the results folder."""
    for place in places or ():
        find_place(place, results)
    if not places and not is_folder(results):
        raise no_runs(results)
