"""What a run trains: one method, or the same method with several values among which tuning chooses."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bench.core.settings import parameters_of
from bench.methods.loading.registry import Preset
from bench.metrics.metric import Metric
from bench.records.run import assignments, tuned_texts


@dataclass(frozen=True)
class Candidates:
    """Presets that differ only in their tuned values. With a single one, nothing is tuned.

    presets  in the order of preference, which settles ties
    keys     the settings that the user asked to tune
    metric   the score that decides, or None for the protocol's leading one
    """

    presets: tuple[Preset, ...]
    keys: tuple[str, ...] = ()
    metric: Metric | None = None

    @property
    def name(self) -> str:
        return self.presets[0].name

    @property
    def is_tuned(self) -> bool:
        return len(self.presets) > 1

    @cached_property
    def parameters(self) -> list[dict[str, Any]]:
        """All the parameters of each candidate, as JSON values."""
        return [parameters_of(preset.build()) for preset in self.presets]

    @cached_property
    def tried(self) -> dict[str, list[Any]]:
        """The values of each tuned parameter, as JSON values."""
        values = _values_in(self.parameters)
        names = [*self.keys, *(name for name, found in values.items() if len(found) > 1)]
        return {name: values[name] for name in names if name in values}

    def values_of(self, index: int) -> dict[str, Any]:
        """One candidate's tuned values. It lacks those of a part that it does not have."""
        own = self.parameters[index]
        return {name: own[name] for name in self.tried if name in own}

    @property
    def fixed_parameters(self) -> dict[str, Any]:
        """The parameters that are not tuned."""
        return {name: own[0] for name, own in _values_in(self.parameters).items() if name not in self.tried}

    @cached_property
    def fixed_settings(self) -> dict[str, Any]:
        """Those of them that differ from the preset's, without the defaults of a part that is only tried."""
        changes = [preset.changes() for preset in self.presets]
        stated = {name for preset in self.presets for name in preset.settings}
        return {
            name: values[0]
            for name, values in _values_in(changes).items()
            if name not in self.tried and (name in stated or all(name in own for own in changes))
        }

    @property
    def title(self) -> str:
        return " ".join([self.name, *assignments(self.fixed_settings | tuned_texts(self.tried))])


def _values_in(tables: Iterable[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """The distinct values that each name has. They may be lists, so they cannot be hashed."""
    values: dict[str, list[Any]] = {}
    for table in tables:
        for name, value in table.items():
            if value not in values.setdefault(name, []):
                values[name].append(value)
    return values
