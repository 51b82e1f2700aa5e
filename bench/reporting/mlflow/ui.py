"""MLflow's server on the loopback interface, with links that open on the runs."""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

from bench.core.errors import BenchError
from bench.records.run import DEFAULT_RESULTS
from bench.reporting.mlflow.connection import ENVIRONMENT, tracking_uri, without_passwords
from bench.reporting.mlflow.local_store import LocalStore
from bench.reporting.mlflow.tracking import LoggedRun, log_folders
from bench.reporting.mlflow.view import VIEW_KEY, VIEW_TAG

_HOST = "127.0.0.1"
_USUAL_PORT = 5000
_START_S = 180
_N_COMPARED = 4


@dataclass(frozen=True)
class Ui:
    """Links by title, and the server's process: None if `$MLFLOW_TRACKING_URI` names a server already."""

    url: str
    links: Mapping[str, str]
    process: "subprocess.Popen[bytes] | None"


@contextmanager
def serve_ui(results: Path | str = DEFAULT_RESULTS, port: int | None = None) -> Iterator[Ui]:
    """Log the runs that MLflow lacks, and serve them on this machine during a `with` block.

    Parameters
    ----------
    results
        The folder that holds the runs and the MLflow store.
    port
        By default 5000, or any free port if that is taken.
    """
    logged, uri = log_folders((), results).values(), tracking_uri(Path(results))
    if uri.startswith(("http://", "https://")):
        url = without_passwords(uri).rstrip("/")
        yield Ui(url, _links(url, logged, name_the_view=True), None)
        return
    port = _free_port(port)
    with _server(uri, port, Path(results)) as process:
        url = f"http://{_HOST}:{port}"
        yield Ui(url, _links(url, logged, name_the_view=False), process)


def _links(url: str, logged: Iterable[LoggedRun], name_the_view: bool) -> dict[str, str]:
    """A link to each experiment that has runs left, and one that compares the latest runs of one of them.

    Our own server starts each table as the saved view. A link to any other server has to name it.
    """

    def link(page: str, **query: str) -> str:
        # Without a workflow, MLflow opens its pages for tracing language models.
        return f"{url}/#/{page}?{urlencode(query | {'workflowType': 'machine_learning'})}"

    if not (runs := [run for run in logged if not run.deleted]):
        return {"all runs have been deleted in MLflow": link("experiments")}
    links = {}
    for experiment in (run.experiment for run in runs):
        view = {"viewStateShareKey": VIEW_KEY} if name_the_view and VIEW_TAG in experiment.tags else {}
        links[experiment.name] = link(f"experiments/{experiment.experiment_id}/runs", **view)
    ids = [run.experiment.experiment_id for run in runs]
    if last := next((id_ for id_ in reversed(ids) if ids.count(id_) > 1), None):
        latest = [run.mlflow_id for run in runs if run.experiment.experiment_id == last][-_N_COMPARED:]
        links[f"the last {len(latest)} runs compared"] = link(
            "compare-runs", runs=json.dumps(latest, separators=(",", ":")), experiments=json.dumps([last])
        )
    return links


def _free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted is not None else [_USUAL_PORT, 0]:
        with suppress(OSError, OverflowError), socket.create_server((_HOST, port)) as listener:
            return int(listener.getsockname()[1])
    raise BenchError(f"Port {wanted} is in use or not allowed. Give another --port, or none.")


@contextmanager
def _server(uri: str, port: int, results: Path) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", uri, "--host", _HOST]
    command += ["--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    command += ["--default-artifact-root", LocalStore(results).artifacts_uri]
    # Under its default, uvicorn, MLflow hosts an assistant that runs tools, and calls Docker at start-up.
    settings = Path(__file__).with_name("gunicorn_config.py")
    command += ["--gunicorn-opts", shlex.join(["--config", str(settings)])]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            command, env=ENVIRONMENT | dict(os.environ), stdout=log, stderr=log, start_new_session=True
        )
        try:
            deadline = time.monotonic() + _START_S
            while not _answers(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise BenchError(
                        f"MLflow's server did not start:\n{log.read().decode(errors='replace')[-1500:]}"
                    )
                time.sleep(0.2)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            process.wait()


def _answers(port: int) -> bool:
    """The port opens before the pages have loaded, and also if they then fail to."""
    with suppress(OSError), closing(HTTPConnection(_HOST, port, timeout=_START_S)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == HTTPStatus.OK
    return False
