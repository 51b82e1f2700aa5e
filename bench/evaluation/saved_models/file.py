"""A saved model: a NumPy .npz of the method's `state`, with a JSON description. It holds no pickle."""

import logging
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from bench.core.errors import BenchError, blamed
from bench.core.segment import Task
from bench.core.settings import flattened, parameter_names
from bench.evaluation.saved_models.migrations import migrated_method
from bench.features.arrays import checked_arrays
from bench.io.atomic import replacing
from bench.io.files import reading
from bench.methods.loading import plugins
from bench.methods.loading.registry import MethodSpec, find_preset, preset_names
from bench.methods.method import Method
from bench.records.run import DatasetRecord, MethodRecord, Provenance, refusal

_log = logging.getLogger(__name__)
_DESCRIPTION = "model.json"


class ModelRecord(BaseModel):
    """What a model is and what it was trained on. `source_hash` covers a plug-in's code."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")

    format: Literal[1] = 1
    method: MethodRecord
    source_hash: str
    dataset: DatasetRecord
    protocol: str
    recordings: tuple[str, ...]
    task: Task
    classes: tuple[str, ...]
    background: str
    seed: int
    provenance: Provenance


@dataclass(frozen=True)
class Model:
    """A fitted method, and where it came from."""

    method: Method
    record: ModelRecord

    def save(self, path: Path | str) -> None:
        with blamed("state"):
            state = checked_arrays(self.method.state(), "state")
        with replacing(Path(path)) as temporary, zipfile.ZipFile(temporary, "w") as archive:
            archive.writestr(_DESCRIPTION, self.record.model_dump_json(indent=1))
            for name, array in state.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                    np.save(file, array, allow_pickle=False)


def load_model(
    path: Path | str, method: MethodSpec | None = None, settings: Mapping[str, object] | None = None
) -> Model:
    """Open a saved model. Code that `bench list` does not show is run only if `method` names it."""
    record, state = _read(path := Path(path))
    preset = find_preset(method if method is not None else _trusted(path, record.method))
    kind, wanted = preset.kind, _class_name(record.method.implementation)
    if wanted not in (kind.__name__, _class_name(preset.implementation)):
        raise BenchError(f"{path} is a model of {wanted}, not of {kind.__name__}.")
    if plugins.foreign_classes(kind) and plugins.source_digest(kind)[:12] != record.source_hash:
        _log.warning("The code of %s is not as it was when %s was fitted.", wanted, path)
    # An object from Python brings its own parameters, which need not have a JSON form.
    saved = {} if isinstance(method, Method) else flattened(record.method.parameters, parameter_names(kind))
    fitted = replace(preset, parameters=saved).with_settings(settings).build()
    with blamed(f"{path} cannot be restored"):
        fitted.restore(state)
    return Model(fitted, record)


def _class_name(implementation: str) -> str:
    return implementation.rpartition(":")[2].rpartition(".")[2]


def _trusted(path: Path, method: MethodRecord) -> str:
    for name in (method.name, *preset_names(), *(installed := plugins.entry_points())):
        if (name in preset_names() or name in installed) and find_preset(
            name
        ).implementation == method.implementation:
            return name
    raise BenchError(
        f"{path} needs the code {method.implementation!r}, which a model file may not run by itself. "
        "If you trust that code, name it with --method."
    )


def _read(path: Path) -> tuple[ModelRecord, dict[str, Any]]:
    try:
        with reading(path), zipfile.ZipFile(path) as archive:
            record = ModelRecord.model_validate_json(archive.read(_DESCRIPTION))
            state = {}
            for member in archive.namelist():
                if member != _DESCRIPTION:
                    with archive.open(member) as file:
                        state[member.removesuffix(".npy")] = np.load(file, allow_pickle=False)
    except ValidationError as error:
        raise refusal(path, error) from error
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, MemoryError) as error:
        raise BenchError(f"{path} is damaged, or is no model from bench fit: {error}.") from error
    return record.model_copy(update={"method": migrated_method(record.method)}), state
