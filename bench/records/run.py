"""The record of a run: a folder of plain files, described in docs/runs.md."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from bench.core.errors import BenchError
from bench.core.segment import Segment, Task
from bench.datasets.dataset import Opening
from bench.io.annotations.segments import read_segments
from bench.io.files import read_text
from bench.metrics.classes import ClassScore
from bench.protocols.protocol import Protocol
from bench.records.places import find_place

FORMAT = 1
RECORD = "run.json"
DEFAULT_RESULTS = Path("results")

Scores = dict[str, float]
"""Metrics by name, in percent."""

ScoredOn = Literal["val", "subjects", "folds", "recordings"]
"""What tuning holds out of a training side: the `val` recordings, or some of these groups in turn."""


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants", defer_build=True)


class MethodRecord(_Part):
    """What made the predictions.

    source         a digest of the parameters, the files that they name, and a plug-in's code
    origin         the user's files that it came from: preset, classes, or predictions that were given no name
    extractor      a digest of the code, libraries and parameters that made the features
    inputs         a digest of each file that the user's code read
    parameters     all but those that a run tuned
    settings       the `parameters` that differ from the preset's
    streams        what the method was given of each recording
    pretrained     a digest of the weights of each pretrained model that made the features
    given_tracks   whether one of those streams already holds the objects, or prompts show them
    given_hands    whether it was also told which of them are hands
    without_depth  whether the method would have used depth, and there was none
    outside        whether the predictions were made elsewhere, so that neither streams nor cost are known
    """

    name: str
    implementation: str = ""
    source: str = ""
    origin: tuple[str, ...] = ()
    extractor: str = ""
    inputs: dict[str, str] = {}
    citation: str = ""
    parameters: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    streams: tuple[str, ...] = ()
    pretrained: dict[str, str] = {}
    given_tracks: bool = False
    given_hands: bool = False
    without_depth: bool = False
    outside: bool = False


class DatasetRecord(_Part):
    """The data. `hash` covers the streams, subjects and truth of the protocol's recordings.

    `opening` says where the data lay, so that a mistake's frames can be shown later.
    With `labels_only`, none of them has a stream.
    """

    name: str
    hash: str
    simulated: bool
    options: dict[str, str] = {}
    opening: Opening | None = None
    labels_only: bool = False

    @property
    def label(self) -> str:
        words = [self.name, *assignments(self.options)]
        return " ".join([*words, "(simulated)"] if self.simulated else words)


class ProtocolRecord(_Part):
    """The protocol in brief. Runs may share a column only if this `hash` and the dataset's are equal.

    `untrained` are, by fold, the classes that it tests and never trains on, so that no method can name them.
    `n_val` counts the recordings that a fold keeps for tuning.
    """

    name: str
    hash: str
    task: Task
    convention: str
    background: str
    description: str = ""
    untrained: dict[str, list[str]] = {}
    n_val: int = 0


class Tested(_Part):
    """A test recording. Its key in the run is its `id`, or `id@fold` if several folds test it.

    `fps` is None unless the data states a constant rate.
    """

    id: str
    fold: str
    subject: str | None
    n_frames: int
    fps: float | None = None


class Confusion(_Part):
    """Spans (classify) or frames (segment) over all folds, by true label (row) and predicted label."""

    labels: tuple[str, ...]
    counts: tuple[tuple[int, ...], ...]


class Cost(_Part):
    """CPU seconds summed over recordings and folds, and the most memory that one process held.

    Features from the cache count with what they once cost; `n_extracted` were made for this run.
    A tuned run counts the features of every candidate, and has all its inner folds in `fit_s`.
    """

    extract_s: float
    fit_s: float
    predict_s: float
    wall_s: float
    peak_memory_mb: float
    added_memory_mb: float | None = None
    n_frames: int
    n_extracted: int

    @property
    def cpu_s(self) -> float:
        return self.extract_s + self.fit_s + self.predict_s


class TransferRecord(_Part):
    """Where a transferred method was trained, and what there was to get right in the target.

    labels     each of the target's labels, and the label that it is scored as
    unmapped   the target's labels that the source lacks; they are scored as Unknown
    support    the number of true actions under each of the target's labels
    chance     the accuracy of guessing evenly among the trained classes
    majority   the accuracy of always giving the best one of them
    """

    source: DatasetRecord
    source_protocol: str
    source_streams: tuple[str, ...] = ()
    n_trained: int
    labels: dict[str, str]
    unmapped: tuple[str, ...]
    support: dict[str, int]
    chance: float
    majority: float


class Trial(_Part):
    """One candidate's tuned values, its score on each inner fold that has one, and their mean."""

    values: dict[str, Any]
    score: float
    inner_scores: tuple[float, ...]


class Choice(_Part):
    """What tuning did on one training side.

    values      those of the best trial
    parameters  all those of the final model, which has these values
    held_out    the recordings that each inner fold scored
    """

    values: dict[str, Any]
    parameters: dict[str, Any]
    scored_on: ScoredOn
    held_out: tuple[tuple[str, ...], ...]
    trials: tuple[Trial, ...]


class TuningRecord(_Part):
    """How parameters were chosen without the test recordings.

    values  those that were tried, by parameter
    metric  the score that decided; `is_main_metric` says whether it is the protocol's leading one
    folds   the choice of each fold, by its name
    cpu_s   what fitting and predicting the inner folds took
    """

    values: dict[str, list[Any]]
    metric: str
    is_main_metric: bool
    folds: dict[str, Choice]
    cpu_s: float


def tuned_texts(values: Mapping[str, Sequence[Any]]) -> dict[str, str]:
    """What is shown in place of the value of each tuned parameter.

    >>> tuned_texts({"window": [10, 20]})
    {'window': 'tuned(10,20)'}
    """
    return {key: f"tuned({','.join(map(str, tried))})" for key, tried in values.items()}


def assignments(values: Mapping[str, Any]) -> list[str]:
    """Each parameter as `KEY=VALUE`."""
    return [f"{key}={value}" for key, value in values.items()]


class Provenance(_Part):
    """The code and the machine. `commit` is this package's, if it runs from a checkout."""

    commit: str | None
    modified: bool
    code_hash: str
    versions: dict[str, str]
    machine: str


class Run(_Part):
    """One method on one dataset, protocol and seed. Only finished runs have a record.

    metrics   the mean over `folds`
    units     scores by `unit`: by subject, or by recording where the dataset names no subjects
    classes   scores by class, over all folds
    """

    format: Literal[1] = 1
    id: str
    created: datetime
    method: MethodRecord
    dataset: DatasetRecord
    protocol: ProtocolRecord
    seed: int
    metrics: Scores
    folds: dict[str, Scores]
    unit: Literal["subject", "recording"]
    units: dict[str, Scores]
    classes: dict[str, ClassScore]
    confusion: Confusion
    recordings: dict[str, Tested]
    cost: Cost | None
    transfer: TransferRecord | None = None
    tuning: TuningRecord | None = None
    provenance: Provenance
    folder: Path = Field(default=Path(), exclude=True)

    @property
    def simulated(self) -> bool:
        """Whether the method was trained or tested on simulated data."""
        return self.dataset.simulated or bool(self.transfer and self.transfer.source.simulated)

    @property
    def kept_apart(self) -> str:
        """What training and test never share: "datasets", "subjects", or no more than "recordings"."""
        return "datasets" if self.transfer else f"{self.unit}s"

    @property
    def tuned(self) -> dict[str, str]:
        """The `tuned_texts` of the parameters that `method.parameters` lacks because they were tuned."""
        return tuned_texts(self.tuning.values) if self.tuning else {}

    @property
    def label(self) -> str:
        """The method's name with the settings that tell it from its preset, and with what was tuned."""
        words = [self.method.name, *assignments(self.method.settings | self.tuned)]
        if self.tuning and not self.tuning.is_main_metric:
            words += ["by", self.tuning.metric]
        return " ".join(words)

    @property
    def data_label(self) -> str:
        """The dataset's name with its options, its source if transferred, and a mark if simulated."""
        sides = [self.transfer.source, self.dataset] if self.transfer else [self.dataset]
        return " to ".join(side.label for side in sides)

    def truth(self) -> dict[str, list[Segment]]:
        """The true segments at the protocol's label level, by the keys of `recordings`."""
        return read_segments(self.folder / "truth.csv")

    def predictions(self) -> dict[str, list[Segment]]:
        """The predicted segments, by the keys of `recordings`."""
        return read_segments(self.folder / "predictions.csv")

    def full_protocol(self) -> Protocol:
        """The protocol with its folds and label maps, as scoring takes it."""
        return TypeAdapter(Protocol).validate_json(read_text(self.folder / "protocol.json"))

    def figures(self) -> list[Path]:
        """The pictures and tables in `figures/`."""
        return sorted(path for path in (self.folder / "figures").rglob("*") if path.is_file())


def read_run(folder: Path | str) -> Run:
    """The run in a folder."""
    folder = Path(folder)
    path = folder if folder.name == RECORD else folder / RECORD
    if not path.is_file():
        raise BenchError(f"{folder} is no finished run: it has no {RECORD}.")
    try:
        run = Run.model_validate_json(read_text(path))
    except ValidationError as error:
        raise refusal(path, error) from error
    return run.model_copy(update={"folder": path.parent})


def refusal(path: Path, error: ValidationError, newest: int = FORMAT) -> BenchError:
    """Why a run's or a model's description cannot be read."""
    first = error.errors()[0]
    if first["loc"] == ("format",):
        return BenchError(
            f"{path} has format {first['input']}, and this version reads {newest}. Upgrade bench."
        )
    place = ".".join(map(str, first["loc"])) or "the file"
    return BenchError(f"{path} is damaged ({place}: {first['msg']}). Copy it again, or remove it.")


def run_folders(results: Path) -> list[Path]:
    """The folders of the finished runs in a results folder, or in its `runs`."""
    paths = [*results.glob(f"runs/*/{RECORD}"), *results.glob(f"*/{RECORD}")]
    return sorted(path.parent for path in paths if not path.parent.name.startswith("."))


def read_runs(places: Iterable[Path | str] = (), results: Path | str = DEFAULT_RESULTS) -> list[Run]:
    """The runs at `places`, oldest first: runs' folders or ids, or results folders. By default, all."""
    folders: list[Path] = [] if (places := list(places)) else run_folders(Path(results))
    for place in places:
        path = find_place(place, results)
        folders += run_folders(path) or [path]
    runs = {run.id: run for run in map(read_run, folders)}
    return sorted(runs.values(), key=lambda run: (run.created, run.id))
