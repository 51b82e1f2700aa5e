"""What `--set data.KEY=VALUE` can change in a simulated dataset."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bench.datasets.problems import Problems

_Rate = Annotated[float, Field(ge=0, le=20)]
_Share = Annotated[float, Field(ge=0, le=1)]


class _Checked(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class TrackerFaults(_Checked):
    """The faults of the graphs. `noise` scales all but `new_ids` and `finger_share`.

    Rates are events for each hand, object or contact during one action. The defaults are those that
    `tests.benchmarks.tracker_noise` counts in the real ManiAc demos 01-10; `jitter_m` is a choice.
    """

    noise: float = Field(1.0, ge=0, le=10)
    flicker: _Rate = 0.54
    brushes: _Rate = 1.08
    ghosts: _Rate = 0.89
    hand_losses: _Rate = 0.045
    object_losses: _Rate = 0.23
    hand_splits: _Rate = 0.32
    object_splits: _Rate = 0.12
    hand_lasting_splits: _Share = 0.13
    object_lasting_splits: _Share = 0.076
    hand_renumbering: _Rate = 0.036
    object_renumbering: _Rate = 0.086
    finger_share: _Share = 0.16
    jitter_m: float = Field(0.003, ge=0, le=0.1)
    new_ids: _Share = 0.0


class Options(TrackerFaults):
    """`repeats` counts each subject's takes of each action, and `chains` each subject's long sequences."""

    seed: int = Field(0, ge=0)
    subjects: int = Field(5, ge=2, le=50)
    repeats: int = Field(2, ge=1, le=25)
    chains: int = Field(4, ge=0, le=50)
    clutter: int = Field(3, ge=0, le=6)
    tempo: float = Field(1.0, ge=0.75, le=8)
    width: int = Field(320, ge=64, le=1280, multiple_of=8)
    sensor_noise: float = Field(1.0, ge=0, le=10)


def read_options(typed: Mapping[str, str]) -> Options:
    """Options from text, or one error that names all that is wrong with it."""
    problems = Problems()
    try:
        options = Options.model_validate(dict(typed))
    except ValidationError as error:
        for mistake in error.errors():
            key = str(mistake["loc"][0])
            choices = f"There is no such option. Choose from {', '.join(sorted(Options.model_fields))}"
            problems.add(
                f"data.{key}={typed[key]}: {mistake['msg'] if key in Options.model_fields else choices}."
            )
    problems.raise_any()
    return options
