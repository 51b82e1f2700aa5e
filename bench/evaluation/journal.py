"""What an unfinished command has done so far, so that running it again goes on from there."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from bench.core.errors import BenchError
from bench.evaluation.folds import Answers
from bench.evaluation.recorder import Outcome, new_id, write_run
from bench.features.keys import digest_of
from bench.io.atomic import replacing
from bench.records.run import Run, read_run

_log = logging.getLogger(__name__)
_ANSWERS = TypeAdapter(Answers)


@dataclass(frozen=True)
class Page:
    """One run's finished folds, in a folder named by a digest of all that determines them."""

    folder: Path
    results: Path

    @property
    def figures(self) -> Path:
        return self.folder / "figures"

    def finished(self) -> Run | None:
        """The run, if it was completed before its command was interrupted."""
        with suppress(OSError, ValueError, BenchError):
            return read_run(self.results / "runs" / (self.folder / "id").read_text())
        return None

    def answers(self, index: int) -> Answers | None:
        with suppress(OSError, ValueError):
            check, text = (self.folder / f"fold-{index}").read_text("utf-8").split("\n")
            if check == digest_of(text):
                return _ANSWERS.validate_json(text)
        return None

    def keep(self, index: int, answers: Answers) -> None:
        text = _ANSWERS.dump_json(answers).decode()
        try:
            with replacing(self.folder / f"fold-{index}") as file:
                file.write_text(f"{digest_of(text)}\n{text}", "utf-8")
        except BenchError as error:  # There may be room again by the time the run is written.
            _log.warning("%s", error)

    def finish(self, outcome: Outcome) -> Run:
        run_id = new_id(outcome.method.name, outcome.dataset.name, outcome.protocol.name)
        with replacing(self.folder / "id") as file:
            file.write_text(run_id)
        return write_run(outcome, self.results, run_id, self.figures)


@dataclass(frozen=True)
class Journal:
    folder: Path
    results: Path

    def page(self, *determinants: object) -> Page:
        return Page(self.folder / digest_of(*determinants), self.results)


@contextmanager
def journal_of(results: Path, *command: object) -> Iterator[Journal]:
    """A command's journal, removed if the block succeeds. Equal commands running at once get one each."""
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
    journal = Journal(Path(lock.lock_file).with_suffix(""), results)
    if journal.folder.is_dir():
        _log.warning("This command was left unfinished. What it had done is reused where it still holds.")
    try:
        yield journal
        shutil.rmtree(journal.folder, ignore_errors=True)
    finally:
        lock.release()
