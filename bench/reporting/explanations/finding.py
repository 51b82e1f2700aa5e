"""Which run, and which of its test recordings, the user means."""

import difflib
from pathlib import Path

from bench.core.errors import BenchError
from bench.protocols.protocol import some_of
from bench.records.run import RECORD, Run, read_runs


def run_and_key(run: Run | Path | str, recording: str, results: Path | str) -> tuple[Run, str]:
    """The run, and the recording's key in it. A method's name stands for its newest run that tests it."""
    run = run if isinstance(run, Run) else _run_named(run, recording, results)
    return run, _key_in(run, recording)


def _run_named(name: Path | str, recording: str, results: Path | str) -> Run:
    if Path(name, RECORD).is_file() or Path(results, "runs", name, RECORD).is_file():
        return read_runs([name], results)[0]
    runs = read_runs((), results)
    named = [run for run in runs if run.label == str(name)]
    if not (named := named or [run for run in runs if run.method.name == str(name)]):
        methods = f" Its methods are {some_of({run.label for run in runs})}." if runs else ""
        raise BenchError(
            f"{name} is neither a run's folder, nor the id or the method of a run in {results}.{methods}"
        )
    return max(reversed(named), key=lambda run: bool(_keys_of(run, recording)))


def _keys_of(run: Run, recording: str) -> list[str]:
    if recording in run.recordings:
        return [recording]
    return [key for key, item in run.recordings.items() if item.id == recording]


def _key_in(run: Run, recording: str) -> str:
    keys = _keys_of(run, recording)
    if len(keys) > 1:
        raise BenchError(f"Several folds test {recording}. Choose from {some_of(keys)}.")
    if not keys:
        close = difflib.get_close_matches(recording, run.recordings, 3)
        hint = f"Did you mean {' or '.join(close)}?" if close else f"It tests {some_of(run.recordings)}."
        raise BenchError(f"The run {run.id} does not test {recording!r}. {hint}")
    return keys[0]
