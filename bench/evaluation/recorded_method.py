"""The method that a saved model or a run describes. Neither file may run a user's code by itself."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError
from bench.core.settings import parts_of
from bench.methods.loading.names import entry_points, preset_names
from bench.methods.loading.registry import MethodSpec, Preset, find_preset
from bench.methods.method import Method
from bench.records.run import MethodRecord


def recorded_preset(
    path: Path,
    record: MethodRecord,
    method: MethodSpec | None = None,
    settings: Mapping[str, object] | None = None,
) -> Preset:
    """The method of `record`, with its parameters.

    Parameters
    ----------
    path : The file that holds the record, for messages.
    method : The user's own method. Without it, only code that `bench list` shows is run.
    settings : Values in place of the recorded ones.
    """
    preset = find_preset(method if method is not None else _trusted(path, record))
    kind, wanted = preset.kind, _class_name(record.implementation)
    if wanted not in (kind.__name__, _class_name(preset.implementation)):
        raise BenchError(f"{path} is a model of {wanted}, not of {kind.__name__}.")
    return _with_parameters(path, preset.with_settings(settings), record.parameters)


def _with_parameters(path: Path, preset: Preset, saved: Mapping[str, Any]) -> Preset:
    """The method with the `saved` parameters. Of its parts, the file may choose only shipped ones."""
    parameters, is_object = {**preset.kind.former_defaults, **saved}, isinstance(preset.given, Method)
    for name, default in parts_of(preset.kind).items():
        choice = str(saved.get(name, default.choice))
        if choice not in default.shipped or name in preset.settings or is_object:
            named = {**preset.parameters, **preset.settings}.get(name, getattr(preset.given, name, default))
            parameters[name] = part = default.replaced_by(named)
            if _class_name(part.choice) != _class_name(choice):
                code = "" if choice in default.shipped else ", which such a file may not run by itself"
                raise BenchError(
                    f"{path} needs the {name} {choice!r}{code}. Name it with --set {name}={choice}."
                )
    # An object from Python brings its own parameters, which need not have a JSON form.
    return replace(preset, parameters={} if is_object else parameters)


def _class_name(implementation: str) -> str:
    return implementation.rpartition(":")[2].rpartition(".")[2]


def _trusted(path: Path, method: MethodRecord) -> str:
    for name in (method.name, *preset_names(), *(installed := entry_points())):
        if (name in preset_names() or name in installed) and find_preset(
            name
        ).implementation == method.implementation:
            return name
    raise BenchError(
        f"{path} needs the code {method.implementation!r}, which such a file may not run by itself. "
        "If you trust that code, name it with --method."
    )
