"""Many runs from one command: methods by datasets by settings by seeds."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import TypeVar

from bench.core.errors import BenchError
from bench.core.settings import no_such_parameter, parameter_names
from bench.evaluation.journal import Journal, journal_of
from bench.evaluation.runner import Experiment, run_experiment
from bench.evaluation.selection import DatasetSpec, opened, runnable_protocol, split_settings
from bench.features.keys import method_digest
from bench.features.workers import Workers
from bench.methods.loading.registry import MethodSpec, Preset, find_preset
from bench.records.run import Run

_Value = TypeVar("_Value")

Sweep = Mapping[str, Sequence[object]]
"""The values to try for each setting."""


def combinations(sweep: Mapping[str, Sequence[_Value]]) -> list[dict[str, _Value]]:
    if unlisted := [
        key
        for key, values in sweep.items()
        if isinstance(values, str) or not isinstance(values, Sequence) or not values
    ]:
        raise BenchError(f"A sweep gives a list of values for each setting, and has none for {unlisted[0]}.")
    return [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]


def variants(methods: Iterable[MethodSpec], sweep: Sweep) -> list[Preset]:
    """Each method with each combination of the settings that it has. Checked now, and without repeats."""
    presets = [find_preset(method) for method in methods]
    known = [parameter_names(preset.kind) for preset in presets]
    found: dict[tuple[str, str], Preset] = {}
    for settings in [split_settings(combination)[0] for combination in combinations(sweep)]:
        for key in settings:
            if not any(_has(names, key) for names in known):
                every = dict.fromkeys(name for names in known for name in names)
                raise BenchError(
                    f"{', '.join(preset.name for preset in presets)}: {no_such_parameter(key, every)}"
                )
        for preset, names in zip(presets, known, strict=True):
            variant = preset.with_settings(
                {key: value for key, value in settings.items() if _has(names, key)}
            )
            found.setdefault((preset.name, method_digest(variant.build())), variant)
    order = [preset.name for preset in presets]
    return sorted(found.values(), key=lambda variant: order.index(variant.name))


def _has(names: Sequence[str], key: str) -> bool:
    return any(name == key or name.startswith(f"{key}.") for name in names)


def plan(
    methods: Iterable[MethodSpec],
    datasets: Iterable[DatasetSpec],
    protocols: Sequence[str],
    sweep: Sweep,
    seeds: Iterable[int],
) -> list[Experiment]:
    """The grid's experiments. Each dataset runs those of `protocols` that it has, or else its default."""
    presets = variants(methods, sweep)
    options = dict.fromkeys(tuple(split_settings(settings)[1].items()) for settings in combinations(sweep))
    specs = {id(spec) if not isinstance(spec, str | Path) else spec: spec for spec in datasets}.values()
    every = [opened(spec, dict(chosen)) for spec in specs for chosen in options]
    seeds, experiments = list(dict.fromkeys(seeds)), []
    for dataset in every:
        # A name that no dataset has is kept, and so is every name if this dataset has none: both are refused.
        own = [n for n in protocols if n in dataset.protocols or not any(n in d.protocols for d in every)]
        wanted: Sequence[str | None] = own or protocols or [None]
        for protocol in [runnable_protocol(dataset, name) for name in dict.fromkeys(wanted)]:
            experiments += [
                Experiment(preset, dataset, protocol, seed) for preset in presets for seed in seeds
            ]
    return experiments


def run_all(
    experiments: Sequence[Experiment], results: Path, workers: Workers, figures: bool
) -> Iterator[Run]:
    """Each run as it finishes."""

    def one(experiment: Experiment, journal: Journal) -> list[Run]:
        return [run_experiment(experiment, journal, workers, figures)]

    steps = [(title(e.preset, e.dataset.name, e.protocol.name, e.seed), partial(one, e)) for e in experiments]
    return in_turn(steps, results)


def title(preset: Preset, data: str, protocol: str, seed: int) -> str:
    method = " ".join([preset.name, *(f"{key}={value}" for key, value in preset.changes().items())])
    return f"{method} on {data} ({protocol}{f', seed {seed}' if seed else ''})"


def in_turn(steps: Sequence[tuple[str, Callable[[Journal], Iterable[Run]]]], results: Path) -> Iterator[Run]:
    """Do titled steps under one journal. One that fails does not stop the rest, and is raised at the end."""
    with journal_of(results, [name for name, _ in steps]) as journal:
        errors: list[tuple[str, BenchError]] = []
        for name, step in steps:
            try:
                yield from step(journal)
            except BenchError as error:
                errors.append((name, error))
        if errors:
            count = f"{len(errors)} of {len(steps)} runs did not finish.\n" * (len(steps) > 1)
            raise BenchError(count + "\n".join(f"{name}: {error}" for name, error in errors)) from errors[0][
                1
            ]
