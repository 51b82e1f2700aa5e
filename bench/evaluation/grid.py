"""Many runs from one command: methods by datasets by settings by seeds."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import TypeVar

from bench.core.errors import BenchError
from bench.core.settings import no_such_parameter
from bench.evaluation.candidates import Candidates
from bench.evaluation.experiment import Experiment, Target
from bench.evaluation.selection import DatasetSpec, opened, runnable_protocol, split_settings
from bench.evaluation.transfer import source_of, target_of
from bench.features.keys import method_digest
from bench.methods.loading.registry import MethodSpec, Preset, find_preset
from bench.metrics.registry import MetricSpec, find_metrics

_Value = TypeVar("_Value")

Sweep = Mapping[str, Sequence[object]]
"""The values to try for each setting."""


def single(settings: Mapping[str, object] | None) -> Sweep:
    """The sweep that tries only these values."""
    return {key: [value] for key, value in (settings or {}).items()}


def combinations(sweep: Mapping[str, Sequence[_Value]]) -> list[dict[str, _Value]]:
    if unlisted := [
        key
        for key, values in sweep.items()
        if isinstance(values, str) or not isinstance(values, Sequence) or not values
    ]:
        raise BenchError(f"Give a list of values for each setting. There is none for {unlisted[0]}.")
    return [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]


def variants(
    methods: Iterable[MethodSpec], sweep: Sweep, tune: Sweep | None = None, tune_by: MetricSpec | None = None
) -> list[Candidates]:
    """Each method with each combination of the settings that it has. Checked now, and without repeats.

    Each holds a candidate for every combination of those values in `tune` that it has.
    """
    presets, tune = [find_preset(method) for method in methods], tune or {}
    trials = _trials(tune, sweep, tune_by)
    metric = find_metrics([tune_by])[0] if tune_by else None
    choices = [split_settings(combination)[0] for combination in combinations(sweep)]
    groups = [
        [_with_own(preset, settings | trial) for trial in trials]
        for preset in presets
        for settings in choices
    ]
    every = list(dict.fromkeys(name for group in groups for own in group for name in own.parameter_names()))
    if unknown := [key for key in (*choices[0], *tune) if not _has(every, key)]:
        methods_named = ", ".join(preset.name for preset in presets)
        raise BenchError(f"{methods_named}: {no_such_parameter(unknown[0], every)}")
    found: dict[object, Candidates] = {}
    for group in groups:
        distinct: dict[object, Preset] = {}
        for preset in group:
            distinct.setdefault((preset.name, preset.origin(), method_digest(preset.build())), preset)
        keys = tuple(key for key in tune if any(key in preset.settings for preset in group))
        if keys and len(distinct) == 1:
            raise BenchError(f"the values to tune for {keys[0]} all mean the same. Give different ones.")
        found.setdefault(tuple(distinct), Candidates(tuple(distinct.values()), keys, metric))
    return list(found.values())


def _trials(tune: Sweep, sweep: Sweep, tune_by: MetricSpec | None) -> list[dict[str, object]]:
    """Each combination of the values to tune."""
    trials = combinations(tune)
    if tune_by and not tune:
        raise BenchError("--tune-by names the score for --tune, and nothing is tuned. Add --tune KEY=a,b.")
    if options := split_settings(trials[0])[1]:
        raise BenchError(
            f"data.{min(options)} cannot be tuned: it changes the data, so its scores are not comparable. "
            "Give it with --set."
        )
    for key, values in tune.items():
        if key in sweep:
            raise BenchError(f"{key} is both set and tuned. Give it with --set or with --tune.")
        if len(values) < 2:
            raise BenchError(
                f"there is only one value to tune for {key}. List several, as in --tune {key}=a,b, "
                "or give this one with --set."
            )
    return trials


def _with_own(preset: Preset, settings: Mapping[str, object]) -> Preset:
    """The preset with those of the settings that it has. That depends on the parts that they choose."""
    names = preset.with_settings(settings).parameter_names()
    return preset.with_settings({key: value for key, value in settings.items() if _has(names, key)})


def _has(names: Sequence[str], key: str) -> bool:
    return any(name == key or name.startswith(f"{key}.") for name in names)


def run_targets(
    datasets: Iterable[DatasetSpec], protocols: Sequence[str], sweep: Sweep
) -> list[list[Target]]:
    """Each dataset under those of `protocols` that it has, or else its default. Each stands alone."""
    specs = {id(spec) if not isinstance(spec, str | Path) else spec: spec for spec in datasets}.values()
    every = [opened(spec, options) for spec in specs for options in _loader_options(sweep)]
    targets = []
    for dataset in every:
        # A name that no dataset has is kept, and so is every name if this dataset has none: both are refused.
        own = [n for n in protocols if n in dataset.protocols or not any(n in d.protocols for d in every)]
        wanted: Sequence[str | None] = own or protocols or [None]
        targets += [[Target(dataset, runnable_protocol(dataset, name))] for name in dict.fromkeys(wanted)]
    return targets


def transfer_targets(
    train: DatasetSpec,
    train_protocol: str | None,
    tests: Sequence[DatasetSpec],
    protocols: Sequence[str | None],
    maps: Sequence[Path | None],
    sweep: Sweep,
) -> list[list[Target]]:
    """The targets of one source, for each setting of the loaders. `data.train.KEY` is for the source's."""
    each = list(
        zip(tests, _one_each(protocols, tests, "--protocol"), _one_each(maps, tests, "--map"), strict=True)
    )
    targets = []
    for options in _loader_options(sweep):
        own = {key.removeprefix("train."): v for key, v in options.items() if key.startswith("train.")}
        theirs = {key: value for key, value in options.items() if not key.startswith("train.")}
        source = source_of(opened(train, own), train_protocol)
        targets.append([target_of(source, opened(test, theirs), name, path) for test, name, path in each])
    return targets


def grid(
    methods: Sequence[Candidates], targets: Iterable[Sequence[Target]], seeds: Iterable[int]
) -> list[Experiment]:
    """An experiment for each group of targets, method and seed."""
    combined = product(targets, methods, dict.fromkeys(seeds))
    return [Experiment(candidates, tuple(group), seed) for group, candidates, seed in combined]


def _loader_options(sweep: Sweep) -> list[dict[str, str]]:
    distinct = dict.fromkeys(tuple(split_settings(settings)[1].items()) for settings in combinations(sweep))
    return [dict(options) for options in distinct]


def _one_each(given: Sequence[_Value | None], tests: Sequence[object], option: str) -> list[_Value | None]:
    if len(given) not in (0, 1, len(tests)):
        raise BenchError(
            f"Give {option} once for all targets, or once for each of the {len(tests)}, in their order."
        )
    return list(given) if len(given) == len(tests) else [given[0] if given else None] * len(tests)
