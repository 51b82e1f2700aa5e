"""The parts that a preset or `--set` chooses by name: encoders and heads."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from bench.core.errors import BenchError
from bench.core.settings import Part, configured
from bench.methods.loading import plugins
from bench.methods.method import Arrays


class LearnedPart(Part):
    """What encoders and heads share. `shipped` lists those of one kind that `bench` has, by name."""

    shipped: ClassVar[Mapping[str, str]]

    @property
    def choice(self) -> str:
        kind = type(self)
        names = {implementation: name for name, implementation in self.shipped.items()}
        source = plugins.source_file(kind)
        module = Path(source).name if source else kind.__module__
        return names.get(f"{kind.__module__}:{kind.__qualname__}", f"{module}:{kind.__qualname__}")

    def replaced_by(self, choice: Any) -> Part:
        if isinstance(choice, str) and choice in self.shipped and choice == self.choice:
            return self
        base = next(kind for kind in type(self).__mro__ if "shipped" in vars(kind))
        if isinstance(choice, str):
            if choice not in self.shipped and ":" not in choice:
                raise BenchError(
                    f"there is no {base.__name__.lower()} called {choice!r}. "
                    f"Choose from {', '.join(self.shipped)}, or give your own as file.py:Class."
                )
            choice = plugins.load_class(plugins.anchored(self.shipped.get(choice, choice), Path.cwd()), base)
        kind = plugins.checked_class(choice if isinstance(choice, type) else type(choice), base, repr(choice))
        if not is_dataclass(kind):
            raise BenchError(f"Make {kind.__name__} a @dataclass, whose fields are its parameters.")
        part: Part = configured(choice, {}) if isinstance(choice, type) else choice
        return part

    def tuned(self) -> Self:
        """An unfitted copy for an inner fold. It may keep the values that `fit` tuned, to save time."""
        return configured(type(self), {}, self)

    @abstractmethod
    def state(self) -> Arrays:
        """Everything that `fit` learned, as arrays by name."""

    @abstractmethod
    def restore(self, state: Arrays) -> None:
        """Take back what `state` gave."""
