"""The pictures that every run's folder keeps."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from bench.core.errors import BenchError
from bench.io.atomic import replacing
from bench.records.run import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_log = logging.getLogger(__name__)


def usual_figures(run: Run) -> dict[str, Callable[[Run], "Figure"]]:
    """What draws each of the run's pictures, by the name of its file."""
    # Matplotlib is loaded no earlier, so that it counts toward no run's memory.
    from bench.reporting.figures.confusion import draw_confusion
    from bench.reporting.figures.timelines import draw_timelines

    timelines = {"timelines": draw_timelines} if run.protocol.task == "segment" else {}
    return {**timelines, "confusion": draw_confusion}


def add_figures(run: Run) -> None:
    """Draw the pictures that the run's `figures/` lacks. A failure loses only the picture."""
    from bench.io.figures import save_figure

    for name, draw in usual_figures(run).items():
        path = run.folder / "figures" / f"{name}.png"
        if run.confusion.labels and not path.exists():
            try:
                with replacing(path) as temporary:
                    save_figure(draw(run), temporary)
            except BenchError as error:
                _log.warning("%s", error)
