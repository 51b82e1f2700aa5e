"""MLflow's server on the loopback interface, with links that open on the runs."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from bench.core.errors import BenchError
from bench.records.run import DEFAULT_RESULTS, Run, read_runs
from bench.reporting.mlflow.tracking import ENVIRONMENT, experiment_name, log_runs, tracking_uri

_HOST = "127.0.0.1"
_USUAL_PORT = 5000
_START_S = 180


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
    if not (runs := read_runs(results=results)):
        raise BenchError(f"There is no run in {results}. Make one with bench run, or give --results.")
    logged, uri = log_runs(runs, results), tracking_uri(Path(results))
    if uri.startswith(("http://", "https://")):
        yield Ui(uri, _links(uri.rstrip("/"), runs, logged), None)
        return
    port = _free_port(port)
    with _server(uri, port, Path(results)) as process:
        url = f"http://{_HOST}:{port}"
        yield Ui(url, _links(url, runs, logged), process)


def _links(url: str, runs: Sequence[Run], logged: Mapping[str, tuple[str, str]]) -> dict[str, str]:
    """An experiment's plain address opens a page of traces, which hides the runs."""
    links = {
        experiment_name(run): f"{url}/#/experiments/{logged[run.id][0]}/runs?workflowType=machine_learning"
        for run in runs
    }
    experiment = logged[runs[-1].id][0]
    if len(latest := [logged[run.id][1] for run in runs if logged[run.id][0] == experiment][-4:]) > 1:
        ids, experiments = (
            quote(json.dumps(items, separators=(",", ":"))) for items in (latest, [experiment])
        )
        links[f"the last {len(latest)} runs compared"] = (
            f"{url}/#/compare-runs?runs={ids}&experiments={experiments}"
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
    command += ["--default-artifact-root", (results.absolute() / "mlartifacts").as_uri()]
    # Under its default, uvicorn, MLflow hosts an assistant that runs tools, and calls Docker at start-up.
    command += ["--gunicorn-opts", "--threads 4 --timeout 180 --graceful-timeout 2 --no-control-socket"]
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
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
