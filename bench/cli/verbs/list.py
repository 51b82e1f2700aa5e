"""`bench list`."""

import json
from typing import Annotated

import typer

from bench.cli import required
from bench.reporting.formats.tables import text_table


def command(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="A method, for its parameters; a dataset, for its protocols."),
    ] = None,
) -> None:
    """List the methods and datasets, or describe one."""
    from bench.methods.loading.names import entry_points, preset_names

    if name is None:
        print(_everything())
    elif name in (*preset_names(), *entry_points()) or ".py:" in name or name.endswith((".py", ".toml")):
        required.methods(name)
        print(_method(name))
    else:
        required.datasets(name)
        print(_dataset(name))


def _everything() -> str:
    from bench.evaluation.catalogue import list_datasets, list_methods

    rows = [
        [key, "simulated" if data.simulated else "folder found" if data.present else "no folder", data.title]
        for key, data in list_datasets().items()
    ]
    return f"Methods\n{text_table(list(list_methods().items()), 2)}\n\nDatasets\n{text_table(rows, 3)}"


def _method(name: str) -> str:
    from bench.core.settings import parameters_of
    from bench.methods.loading.registry import find_preset

    preset = find_preset(name)
    rows = [[key, json.dumps(value)] for key, value in parameters_of(preset.build()).items()]
    lines = [f"{preset.name}: {preset.description or preset.implementation}", preset.citation]
    return "\n".join(filter(None, [*lines, "Parameters, for --set:", text_table(rows, 2) or "  none"]))


def _dataset(name: str) -> str:
    from bench.datasets.registry import open_dataset
    from bench.evaluation.selection import recordings_in

    dataset = open_dataset(name)
    rows = []
    for protocol in dataset.protocols.values():
        n_missing = len(set(recordings_in(protocol)) - dataset.recordings.keys())
        state = f"{n_missing} missing" if n_missing else "ready" if protocol.folds else "no folds"
        rows.append([protocol.name, protocol.task, state, protocol.description])
    kind = "simulated" if dataset.simulated else "real"
    heading = f"{dataset.name}: {len(dataset.recordings)} {kind} recordings"
    return f"{heading}\nProtocols, the default first:\n{text_table(rows, 4)}"
