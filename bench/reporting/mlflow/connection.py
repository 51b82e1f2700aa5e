"""Reaching the store that runs are logged to: the results folder's own, or `$MLFLOW_TRACKING_URI`."""

import importlib
import os
import re
import tempfile
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from zlib import crc32

from filelock import FileLock

from bench.core.errors import BenchError
from bench.core.garbage import without_garbage_collection
from bench.reporting.mlflow.local_store import LocalStore

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.store.entities import PagedList

_Found = TypeVar("_Found")

ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # MLflow's own patience with a server that is down runs to minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
}
"""Defaults for MLflow's variables. The user's own values stand."""


def tracking_uri(results: Path) -> str:
    """`$MLFLOW_TRACKING_URI`, or the SQLite store in the results folder."""
    return os.environ.get("MLFLOW_TRACKING_URI") or LocalStore(results).uri


def without_passwords(text: str) -> str:
    """The text with the user and password taken out of each address in it."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


@contextmanager
def connected(results: Path) -> Iterator[tuple["MlflowClient", LocalStore | None]]:
    """A client, and the results folder's store if that is the one in use. Other commands wait meanwhile."""
    uri, local = tracking_uri(results), LocalStore(results)
    try:
        mlflow = imported_mlflow()
        with FileLock(results / ".mlflow.lock"):
            if uri == local.uri:
                local.prepare()
                yield mlflow.MlflowClient(uri), local
            else:
                with _lock_on_this_machine(uri):
                    yield mlflow.MlflowClient(uri), None
    except BenchError:
        raise
    except Exception as error:  # MLflow passes on those of SQLAlchemy, requests and each artifact store.
        reason = textwrap.shorten(without_passwords(str(error)), 500)
        raise BenchError(f"Logging to MLflow at {without_passwords(uri)} failed: {reason}") from error


def all_pages(search: Callable[..., "PagedList[_Found]"], **query: Any) -> Iterator[_Found]:
    """All that one of the client's searches finds."""
    page = search(**query)
    yield from page
    while page.token:
        page = search(**query, page_token=page.token)
        yield from page


def _lock_on_this_machine(uri: str) -> FileLock:
    """For one user's commands that have different results folders and the same store."""
    key = crc32(f"{Path.home()} {uri}".encode())
    return FileLock(Path(tempfile.gettempdir(), f"bench-mlflow-{key:08x}.lock"))


def imported_mlflow() -> Any:
    """The module, with the settings of `ENVIRONMENT`."""
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    with without_garbage_collection():
        if not os.environ.get("MLFLOW_TRACKING_URI"):
            importlib.import_module("mlflow.store.tracking.sqlalchemy_store")
        return importlib.import_module("mlflow")
