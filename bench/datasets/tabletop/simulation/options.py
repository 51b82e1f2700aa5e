"""What `--set data.KEY=VALUE` can change in a simulated dataset."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from bench.core.settings import Checked, NonNegativeInt, Share

_Rate = Annotated[float, Field(ge=0, le=20)]


@dataclass(frozen=True)
class TrackerFaults(Checked):
    """The faults of the graphs. `noise` scales all but `new_ids` and `finger_share`.

    Rates are events for each hand, object or contact during one action. The defaults are those that
    `tests.benchmarks.tracker_noise` counts in the real ManiAc demos 01-10; `jitter_m` is a choice.
    """

    noise: Annotated[float, Field(ge=0, le=10)] = 1.0
    flicker: _Rate = 0.54
    brushes: _Rate = 1.08
    ghosts: _Rate = 0.89
    hand_losses: _Rate = 0.045
    object_losses: _Rate = 0.23
    hand_splits: _Rate = 0.32
    object_splits: _Rate = 0.12
    hand_lasting_splits: Share = 0.13
    object_lasting_splits: Share = 0.076
    hand_renumbering: _Rate = 0.036
    object_renumbering: _Rate = 0.086
    finger_share: Share = 0.16
    jitter_m: Annotated[float, Field(ge=0, le=0.1)] = 0.003
    new_ids: Share = 0.0


@dataclass(frozen=True)
class Options(TrackerFaults):
    """`repeats` counts each subject's takes of each action, and `chains` each subject's long sequences."""

    seed: NonNegativeInt = 0
    subjects: Annotated[int, Field(ge=2, le=50)] = 5
    repeats: Annotated[int, Field(ge=1, le=25)] = 2
    chains: Annotated[int, Field(ge=0, le=50)] = 4
    clutter: Annotated[int, Field(ge=0, le=6)] = 3
    tempo: Annotated[float, Field(ge=0.75, le=8)] = 1.0
    width: Annotated[int, Field(ge=64, le=1280, multiple_of=8)] = 320
    sensor_noise: Annotated[float, Field(ge=0, le=10)] = 1.0
