"""A dataset whose recordings are not there. Its labels and folds are enough to score predictions."""

from bench.core.recording import ASSUMED_FPS, Recording
from bench.core.segment import Segment
from bench.datasets.own.folder import OwnFolder, in_order
from bench.datasets.own.recording import Built
from bench.io.annotations.checks import in_frames, within_recording
from bench.io.annotations.timing import Clock


def read_labels(own: OwnFolder) -> tuple[dict[str, Built], dict[str, tuple[Segment, ...]]]:
    """As `OwnFolder.read`, with recordings that have no stream.

    Each ends with its last label. One whose rows give no frames has a single frame.
    """
    built, truth, settings = {}, {}, own.settings
    for name in sorted(own.rows):
        rows = in_frames(own.rows[name], settings, Clock(0, settings.fps), own.problems.add)
        n_frames = max((row.segment.stop for row in rows if row.segment), default=1)
        recording = Recording(name, n_frames, settings.fps or ASSUMED_FPS)
        built[name] = Built(recording, {}, Clock(n_frames, settings.fps), settings, {})
        truth[name] = in_order(within_recording(rows, n_frames, report=own.problems.add))
    return built, truth
