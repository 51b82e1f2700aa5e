"""Where the runs that the user named are. This loads no library, so that a wrong name is refused at once."""

from pathlib import Path

from bench.core.errors import BenchError


def find_place(place: Path | str, results: Path | str) -> Path:
    """The path of a run's folder, of a results folder, or of the run in `results` with that id."""
    path = Path(place) if Path(place).exists() else Path(results, "runs", place)
    if not path.exists():
        raise BenchError(f"{place} is neither a folder nor the id of a run in {results}.")
    return path


def no_runs(results: Path | str) -> BenchError:
    """The error for a results folder that is empty or is not there."""
    return BenchError(
        f"There is no finished run in {results}. Make one with bench run, or give --results DIR."
    )
