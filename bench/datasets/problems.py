"""Gathering a dataset's problems, so that its user learns of all of them at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from bench.core.errors import BenchError
from bench.datasets.dataset import Dataset

_SHOWN = 20


class DatasetError(BenchError):
    """One or more problems. The message shows the first of them; `problems` holds all.

    `readable` is the part of the dataset that did open, which `bench data check` goes on to examine.
    """

    def __init__(self, *problems: str, readable: Dataset | None = None) -> None:
        super().__init__(*problems)
        self.readable = readable
        self.problems = problems

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        lines = [f"{len(self.problems)} problems:", *(f"- {problem}" for problem in self.problems[:_SHOWN])]
        if len(self.problems) > _SHOWN:
            lines.append(f"and {len(self.problems) - _SHOWN} more, which `bench data check` lists.")
        return "\n".join(lines)


class Problems:
    """The messages so far, each once."""

    def __init__(self) -> None:
        self.messages: dict[str, None] = {}

    def add(self, message: str) -> None:
        self.messages[message] = None

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Note a `BenchError` that ends the block, and carry on after it."""
        try:
            yield
        except DatasetError as error:
            self.messages.update(dict.fromkeys(error.problems))
        except BenchError as error:
            self.add(str(error))

    def raise_any(self, readable: Dataset | None = None) -> None:
        if self.messages:
            raise DatasetError(*self.messages, readable=readable)
