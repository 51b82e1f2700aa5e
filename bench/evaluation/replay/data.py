"""Finding the data of a finished run, and telling whether it is still the same."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from bench.core.errors import BenchError
from bench.datasets.dataset import Dataset
from bench.datasets.locating import loader_in
from bench.evaluation.experiment import Subset
from bench.evaluation.selection import DatasetSpec, opened, recordings_in
from bench.evaluation.transfer import source_of
from bench.features.keys import data_hash
from bench.records.run import DatasetRecord, Run


class FoundData(NamedTuple):
    """A dataset, and whether the run's recordings and their truth are as they were."""

    dataset: Dataset
    is_unchanged: bool


class DataFinder:
    """Looks in `places` first, then where the run says, and last under the dataset's name.

    It opens each dataset once. A user's loader is run only if it is among `places`.
    """

    def __init__(self, places: DatasetSpec | Sequence[DatasetSpec] = ()) -> None:
        self._places = [places] if isinstance(places, DatasetSpec) else places
        self._found: dict[str, FoundData | BenchError] = {}

    def tested(self, run: Run) -> FoundData:
        """The data that the run was scored on. It is an error if there is none of that name."""

        def names_in(dataset: Dataset) -> Sequence[str]:
            return [name for name in recordings_in(run.full_protocol()) if name in dataset.recordings]

        return self._find(run.dataset, names_in)

    def source(self, run: Run) -> Subset | None:
        """What a transfer was trained on. It is an error if that is gone or has changed."""
        if not (transfer := run.transfer):
            return None
        found = self._find(transfer.source, lambda data: source_of(data, transfer.source_protocol).names)
        if not found.is_unchanged:
            raise BenchError(f"The training data, {transfer.source.name}, has changed since the run.")
        return source_of(found.dataset, transfer.source_protocol)

    def _find(self, record: DatasetRecord, names_in: Callable[[Dataset], Sequence[str]]) -> FoundData:
        key = record.model_dump_json()
        if key not in self._found:
            self._found[key] = self._search(record, names_in)
        if isinstance(found := self._found[key], BenchError):
            raise found
        return found

    def _search(
        self, record: DatasetRecord, names_in: Callable[[Dataset], Sequence[str]]
    ) -> FoundData | BenchError:
        options = record.opening.options if record.opening else record.options
        namesakes, causes = [], []
        for place in self._candidates(record):
            try:
                dataset = opened(place, {} if isinstance(place, Dataset) else options)
                if data_hash(dataset, names_in(dataset)) == record.hash:
                    return FoundData(dataset, True)
            except BenchError as error:
                causes.append(str(error).splitlines()[0])
                continue
            if dataset.name == record.name:
                namesakes.append(dataset)
            else:
                causes.append(f"{dataset.name} holds other data.")
        return FoundData(namesakes[0], False) if namesakes else _not_found(record, causes)

    def _candidates(self, record: DatasetRecord) -> Iterator[DatasetSpec]:
        yield from self._places
        recorded = [record.opening.spec, record.name] if record.opening else [record.name]
        if not any(map(loader_in, recorded)):
            yield from recorded


def _not_found(record: DatasetRecord, causes: Sequence[str]) -> BenchError:
    if record.opening and loader_in(record.opening.spec):
        return BenchError(
            f"The data {record.name} needs the code {record.opening.spec}, which a run may not start by "
            "itself. If you trust that code, name it with --data."
        )
    cause = f" ({causes[0].rstrip('.')})" if causes else ""
    return BenchError(f"The data {record.name} was not found{cause}. Say where it is with --data.")
