"""Pretrained models: finding their files in a folder or on the Hugging Face hub, and loading them quietly."""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from filelock import FileLock

from bench.core import learned
from bench.core.errors import BenchError
from bench.core.paths import cache_root
from bench.io.digests import digest_of, source_digest
from bench.io.files import entries, is_folder

_log = logging.getLogger(__name__)

_SUFFIXES = (".json", ".safetensors")
"""Settings and weights. Other formats of weights are pickles, which can run code when they are loaded."""
_WANTED = [f"*{suffix}" for suffix in _SUFFIXES]
_IN_SUBFOLDERS = ["*/*"]


def model_folder(name_or_folder: str | Path) -> Path:
    """The folder that holds a model's `config.json` and safetensors weights.

    The network is used only for a model that is not yet in the hub's cache. One line on stderr then says
    what is downloaded, and how large it is.

    Parameters
    ----------
    name_or_folder : str or Path
        A folder, or a name on the hub such as "facebook/dinov2-small". A folder that exists comes first.
    """
    folder = Path(name_or_folder).expanduser()
    if not (name_or_folder and is_folder(folder)):
        folder = _from_hub(str(name_or_folder))
    _require_model(name_or_folder, [file.name for file in _model_files(folder)])
    return folder


def weights_digest(name_or_folder: str | Path) -> str:
    """A digest of a model's weights and settings, wherever they lie. Large files are read only once."""
    return digest_of({file.name: source_digest(file) for file in _model_files(model_folder(name_or_folder))})


@contextmanager
def quiet_loading() -> Iterator[None]:
    """Hide the progress bars and notes that Transformers and the hub print while a model is loaded."""
    from transformers.utils import logging as chatter

    with ExitStack() as restore:
        restore.callback(chatter.set_verbosity, chatter.get_verbosity())
        if chatter.is_progress_bar_enabled():
            restore.callback(chatter.enable_progress_bar)
        chatter.set_verbosity(logging.ERROR)
        chatter.disable_progress_bar()
        yield


def _model_files(folder: Path) -> list[Path]:
    return entries(folder, _SUFFIXES)


def _lacking(files: list[str]) -> str:
    """What a model needs besides these files; empty if nothing."""
    if not any(name.endswith(".safetensors") for name in files):
        return "weights in the safetensors format"
    return "" if "config.json" in files else "config.json"


def _require_model(name_or_folder: str | Path, files: list[str]) -> None:
    if lacking := _lacking(files):
        raise BenchError(
            f"The model {name_or_folder} has no {lacking}. Choose another, or give a folder that "
            "Transformers wrote with save_pretrained()."
        )


def _from_hub(name: str) -> Path:
    learned.require(f"The model {name}")
    if folder := _cached(name):
        return folder
    locks = cache_root() / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    with FileLock(locks / f"model-{digest_of(name)}"):  # Another worker may be downloading it.
        return _cached(name) or _downloaded(name)


def _cached(name: str) -> Path | None:
    """The model's folder in the hub's cache, if it is whole."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError, LocalEntryNotFoundError

    try:
        folder = Path(
            snapshot_download(
                name, allow_patterns=_WANTED, ignore_patterns=_IN_SUBFOLDERS, local_files_only=True
            )
        )
    except HFValidationError as error:
        raise BenchError(
            f"There is no folder '{name}'. Give the folder that holds the model's config.json, "
            "or a name on the Hugging Face hub, as in facebook/dinov2-small."
        ) from error
    except LocalEntryNotFoundError:
        return None
    return None if _lacking([file.name for file in _model_files(folder)]) else folder


def _downloaded(name: str) -> Path:
    from huggingface_hub import constants, snapshot_download

    with _hub_errors(name), quiet_loading():
        files = snapshot_download(name, allow_patterns=_WANTED, ignore_patterns=_IN_SUBFOLDERS, dry_run=True)
    _require_model(name, [file.filename for file in files])
    megabytes = sum(file.file_size or 0 for file in files if file.will_download) / 1e6
    _log.warning("Downloading the model %s (%.0f MB) to %s.", name, megabytes, constants.HF_HUB_CACHE)
    with _hub_errors(name), nullcontext() if sys.stderr.isatty() else quiet_loading():
        return Path(snapshot_download(name, allow_patterns=_WANTED, ignore_patterns=_IN_SUBFOLDERS))


@contextmanager
def _hub_errors(name: str) -> Iterator[None]:
    """Turn what the hub, the network or the disk raises into a message with a remedy."""
    from huggingface_hub.errors import DryRunError, HfHubHTTPError

    try:
        yield
    except Exception as error:  # The hub's versions raise the errors of different HTTP libraries.
        cause = error.__cause__ if isinstance(error, DryRunError) else error
        if isinstance(cause, HfHubHTTPError) and cause.response.status_code in (401, 403, 404):
            raise BenchError(
                f"There is no folder '{name}', and the Hugging Face hub has no model of that name that "
                "you may read. Check the spelling. For a private or gated model, run: hf auth login"
            ) from error
        reason = str(cause).partition("\n")[0].rstrip(".") or type(cause).__name__
        raise BenchError(
            f"There is no folder '{name}', and a model of that name could not be downloaded: {reason}. "
            f"Without network, run 'hf download {name} --local-dir FOLDER' on another machine, "
            "copy the folder here, and give it as the model."
        ) from error
