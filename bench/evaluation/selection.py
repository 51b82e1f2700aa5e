"""Choosing a dataset's protocol, and refusing one that cannot be run."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.recording import Recording
from bench.datasets.consistency import CheckSettings, dataset_with_checks
from bench.datasets.copies import copies_across_folds
from bench.datasets.dataset import Dataset
from bench.datasets.registry import open_dataset
from bench.protocols.protocol import Protocol, check_protocol, some_of

DatasetSpec = str | Path | Dataset
"""`NAME`, `NAME=DIR`, a folder in the own-data format, or in Python a dataset itself."""

_DATA = "data."


def split_settings(settings: Mapping[str, object] | None) -> tuple[dict[str, object], dict[str, str]]:
    """The method's settings, and the loader's: those written `data.KEY`."""
    items = (settings or {}).items()
    options = {key.removeprefix(_DATA): option_text(value) for key, value in items if key.startswith(_DATA)}
    return {key: value for key, value in items if not key.startswith(_DATA)}, options


def option_text(value: object) -> str:
    """A loader's setting as it is typed after `--set data.`."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def opened(spec: DatasetSpec, options: Mapping[str, str]) -> Dataset:
    if not isinstance(spec, Dataset):
        return open_dataset(spec, options)
    if not (spec.tracks_checked or spec.simulated) and options.keys() <= vars(CheckSettings()).keys():
        return dataset_with_checks(spec, options)
    if options:
        raise BenchError(
            f"{spec.name} is already open, so data.{min(options)} cannot apply. Give it to open_dataset."
        )
    return spec


def opened_recording(spec: Recording | Path | str, options: Mapping[str, str]) -> Recording:
    from bench.datasets.own import open_recording

    return spec if isinstance(spec, Recording) else open_recording(spec, options)


def named_protocol(dataset: Dataset, name: str | None) -> Protocol:
    """The protocol of that name, or the dataset's default."""
    if name is None and dataset.protocols:
        return next(iter(dataset.protocols.values()))
    if name is None or name not in dataset.protocols:
        raise BenchError(
            f"{dataset.name} has no protocol {name!r}. Choose from {', '.join(dataset.protocols)}."
        )
    return dataset.protocols[name]


def recordings_in(protocol: Protocol) -> list[str]:
    """The ids on any side of any fold."""
    return sorted({name for fold in protocol.folds for name in fold.recordings})


def require_present(dataset: Dataset, protocol: Protocol, names: Iterable[str]) -> None:
    """Refuse if any of the recordings is missing, and name the protocols that those present can serve."""
    if missing := set(names) - dataset.recordings.keys():
        served = [
            f"--protocol {other.name}"
            for other in dataset.protocols.values()
            if other.folds and dataset.recordings.keys() >= set(recordings_in(other))
        ]
        instead = (
            f"Those present can serve {' or '.join(served)}."
            if served
            else "Those present serve no protocol."
        )
        raise BenchError(
            f"{dataset.name}: protocol '{protocol.name}' needs {len(missing)} recordings that are not there: "
            f"{some_of(missing, 40)}. ({protocol.description.rstrip('.') or 'Add them'}.) {instead}"
        )


def runnable_protocol(dataset: Dataset, name: str | None) -> Protocol:
    """`named_protocol`, if its recordings are all there and nothing is on both sides of a fold."""
    protocol = named_protocol(dataset, name)
    if not protocol.folds:
        raise BenchError(f"{dataset.name}: protocol '{protocol.name}' has no folds. {protocol.description}")
    require_present(dataset, protocol, recordings_in(protocol))
    check_protocol(protocol, {name: recording.subject for name, recording in dataset.recordings.items()})
    refuse_copies(copies_across_folds(dataset, protocol))
    return protocol


def refuse_copies(found: Sequence[str]) -> None:
    if found:
        raise BenchError(f"{found[0]} There are {len(found)} such cases." if found[1:] else found[0])
