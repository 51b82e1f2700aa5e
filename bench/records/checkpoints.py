"""What an unfinished command has done so far, so that running it again goes on from there."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.features.inputs import Inputs, are_unchanged
from bench.features.meter import Usage
from bench.io.atomic import replacing
from bench.io.digests import digest_of
from bench.records.run import Run, read_run

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FoldResult:
    """A fold's predictions by recording, their cost, and the user's files that were read for them."""

    predicted: dict[str, list[Segment]]
    fit: Usage
    predict: Usage
    inputs: Inputs = field(default_factory=dict)


_FOLD_RESULT = TypeAdapter(FoldResult)

Place = tuple[int, ...]
"""The indices of a fold and of a candidate, and for an inner fold its own."""


@dataclass(frozen=True)
class Checkpoint:
    """One run's finished folds, in a folder named by a digest of all that determines them."""

    folder: Path

    @property
    def figures(self) -> Path:
        return self.folder / "figures"

    def fold(self, place: Place) -> FoldResult | None:
        with suppress(OSError, ValueError):
            check, text = self._file(place).read_text("utf-8").split("\n")
            if check == digest_of(text) and are_unchanged((fold := _FOLD_RESULT.validate_json(text)).inputs):
                return fold
        return None

    def keep_fold(self, place: Place, result: FoldResult) -> None:
        text = _FOLD_RESULT.dump_json(result).decode()
        try:
            with replacing(self._file(place)) as file:
                file.write_text(f"{digest_of(text)}\n{text}", "utf-8")
        except BenchError as error:  # There may be room again by the time the run is written.
            _log.warning("%s", error)

    def _file(self, place: Place) -> Path:
        return self.folder / "-".join(["fold", *map(str, place)])

    def run(self, results: Path) -> Run | None:
        """The run, if it was completed before its command was interrupted."""
        with suppress(OSError, ValueError, BenchError):
            run = read_run(results / "runs" / (self.folder / "id").read_text())
            return run if are_unchanged(run.method.inputs) else None
        return None

    def keep_run_id(self, run_id: str) -> None:
        """Call this before the run is written, so that no interruption makes it twice."""
        with replacing(self.folder / "id") as file:
            file.write_text(run_id)


@contextmanager
def checkpoint_folder(results: Path, *command: object) -> Iterator[Path]:
    """A command's checkpoints, removed if it succeeds. Equal commands running at once get one each."""
    root = results.absolute() / ".unfinished"
    for slot in count():
        lock = FileLock(root / f"{digest_of(*command)}-{slot}.lock")
        try:
            lock.acquire(timeout=0)
            break
        except Timeout:
            continue
        except OSError as error:
            raise BenchError(
                f"{results} cannot be written: {error.strerror or error}. Give another with --results."
            ) from error
    folder = Path(lock.lock_file).with_suffix("")
    if folder.is_dir():
        _log.warning("This command was left unfinished. What it had done is reused where it still holds.")
    try:
        yield folder
        shutil.rmtree(folder, ignore_errors=True)
    finally:
        lock.release()
