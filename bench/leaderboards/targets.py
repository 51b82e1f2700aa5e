"""The data of a plan's columns."""

import shutil
from dataclasses import replace
from pathlib import Path

from bench.core.paths import cache_root, data_root
from bench.datasets.card import card_names
from bench.datasets.dataset import Dataset
from bench.datasets.registry import open_dataset
from bench.evaluation.experiment import Target
from bench.evaluation.selection import runnable_protocol
from bench.evaluation.transfer import source_of, target_of
from bench.features.streams import choose_streams
from bench.io.atomic import replacing
from bench.io.digests import source_digest
from bench.leaderboards.plan import ColumnPlan
from bench.methods.method import Method
from bench.methods.sec.sources import ReadsContacts


def column_target(column: ColumnPlan) -> Target:
    """Open what the column is tested on."""
    if column.archive:
        folder = _unpacked(data_root() / column.archive)
        spec = f"{column.format}={folder}" if column.format else str(folder)
        dataset = replace(open_dataset(spec, column.options), name=column.dataset)
    else:
        dataset = _open(column.dataset, column.options)
    if not column.train:
        return Target(dataset, runnable_protocol(dataset, column.protocol))
    source = source_of(_open(column.train, {}), column.train_protocol)
    return target_of(source, dataset, column.protocol, None)


def leaves_tracker_open(method: Method, target: Target) -> bool:
    """Whether SEC would start a tracker that the row does not name, and that depends on the install."""
    if not (isinstance(method, ReadsContacts) and method.source == "auto"):
        return False
    return any("colour" in choose_streams(method, side.recordings) for side in target.sides)


def _open(name: str, options: dict[str, str]) -> Dataset:
    """A folder of the same name in the working directory does not count."""
    return open_dataset(name if name in card_names() else data_root() / name, options)


def _unpacked(archive: Path) -> Path:
    folder = cache_root() / "unpacked" / source_digest(archive)
    if not folder.is_dir():
        with replacing(folder) as temporary:
            shutil.unpack_archive(archive, temporary, "tar", filter="data")
    return folder
