"""A method's pictures of its first fold. Those of a quick run wait until its scores are out."""

import shutil
from collections.abc import Callable
from pathlib import Path

from bench.features.workers import one_thread
from bench.io.atomic import replacing

_QUICK_S = 1.0
"""About what loading Matplotlib and drawing take. A slower fold is not kept in memory to save that."""


class Pictures:
    """The folder in which a method draws for one run. Only the process that writes the run can wait."""

    def __init__(self, folder: Path, can_wait: bool = True) -> None:
        self._folder = folder
        self._can_wait = can_wait
        self._waiting: Callable[[Path], None] | None = None

    def __reduce__(self) -> tuple[type["Pictures"], tuple[Path, bool]]:
        return Pictures, (self._folder, False)

    @property
    def are_waiting(self) -> bool:
        return self._waiting is not None

    def draw(self, drawing: Callable[[Path], None], fold_cpu_s: float) -> None:
        """Call `drawing` with the folder: now, or in `add_to` if the fold was quick."""
        if self._can_wait and fold_cpu_s < _QUICK_S:
            self._waiting = drawing
        else:
            drawing(self._folder)

    def add_to(self, figures: Path) -> None:
        """Draw what has waited, and copy it to a written run's folder of figures."""
        if self._waiting is None:
            return
        with one_thread():
            self._waiting(self._folder)
        self._waiting = None
        for drawn in self._folder.rglob("*"):
            if drawn.is_file() and not (copy := figures / drawn.relative_to(self._folder)).exists():
                with replacing(copy) as temporary:
                    shutil.copyfile(drawn, temporary)
