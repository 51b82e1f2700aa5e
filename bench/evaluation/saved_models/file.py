"""A saved model: a NumPy .npz of the method's `state`, with a JSON description. It holds no pickle."""

import logging
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from bench.core.errors import BenchError, blamed
from bench.core.segment import Task
from bench.evaluation.frame_format import FrameFormat
from bench.evaluation.outputs.guard import guard_output
from bench.evaluation.outputs.kinds import MODEL
from bench.evaluation.recorded_method import recorded_preset
from bench.features.arrays import checked_arrays
from bench.io.atomic import replacing
from bench.io.files import reading
from bench.methods.loading import plugins
from bench.methods.loading.registry import MethodSpec
from bench.methods.method import Method
from bench.records.run import DatasetRecord, MethodRecord, Provenance, TuningRecord, refusal

_log = logging.getLogger(__name__)
_DESCRIPTION = "model.json"


class ModelRecord(BaseModel):
    """What a model is and what it was trained on. `source_hash` covers a plug-in's code.

    `frames` is None in a model of format 1, which recorded neither its frame rate nor its picture size.
    A tuned model has the chosen values in `method`, and how they were chosen in `tuning`.
    """

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")

    format: Literal[1, 2] = 2
    method: MethodRecord
    source_hash: str
    dataset: DatasetRecord
    protocol: str
    recordings: tuple[str, ...]
    task: Task
    classes: tuple[str, ...]
    background: str
    seed: int
    frames: FrameFormat | None = None
    tuning: TuningRecord | None = None
    provenance: Provenance


@dataclass(frozen=True)
class Model:
    """A fitted method, and where it came from."""

    method: Method
    record: ModelRecord

    def save(self, path: Path | str) -> None:
        """Write the model to a new file, or over an earlier model."""
        guard_output(path, MODEL)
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
    """Open a saved model.

    Parameters
    ----------
    path : path
        A file from `bench fit` or `Model.save`.
    method : str, Method or subclass of Method, optional
        Your own method. A model file alone runs only the code that `bench list` shows.
    settings : dict, optional
        Values in place of the saved ones. Your own head or encoder is named here, or by the preset `method`.
    """
    record, state = _read(path := Path(path))
    if is_old := record.format == 1:
        record = record.model_copy(update={"format": 2})
    fitted = recorded_preset(path, record.method, method, settings).build()
    is_foreign = any(map(plugins.foreign_classes, plugins.classes_in(fitted)))
    if is_foreign and plugins.code_digest(fitted)[:12] != record.source_hash:
        _log.warning("The code of %s is not as it was when %s was fitted.", type(fitted).__name__, path)
    with blamed(f"{path} cannot be restored"):
        if is_old:
            from bench.evaluation.saved_models.migrations import migrated_state  # It loads numba.

            state = dict(migrated_state(fitted, state))
        fitted.restore(state)
    return Model(fitted, record)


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
        raise refusal(path, error, newest=2) from error
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, MemoryError) as error:
        raise BenchError(f"{path} is damaged, or is no model from bench fit: {error}.") from error
    return record, state
