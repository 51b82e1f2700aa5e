"""What a user can state about her tracker's output, where the files leave it open."""

from dataclasses import dataclass

from bench.core.settings import NonNegative


@dataclass(frozen=True)
class TrackerSettings:
    """docs/tracker-output.md explains each. None leaves the choice to the files."""

    background_ids: tuple[int, ...] | None = None
    trust_ids: bool = False
    box_gap_s: NonNegative | None = None
