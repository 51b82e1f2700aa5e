"""`bench ui` starts with the installed MLflow and gunicorn, which it runs as another program."""

import json
import shutil
from urllib.request import ProxyHandler, build_opener

import bench
from tests.compatibility.cases import FIXTURES


def test_the_server_starts_and_shows_the_runs(tmp_path):
    folder = min(FIXTURES.glob("*/runs/*"))
    shutil.copytree(folder, tmp_path / "runs" / folder.name)
    ((_, logged),) = bench.log(results=tmp_path).values()
    with bench.serve_ui(tmp_path, port=0) as ui:
        address = f"{ui.url}/api/2.0/mlflow/runs/get?run_id={logged}"
        with build_opener(ProxyHandler({})).open(address, timeout=120) as answer:
            assert json.load(answer)["run"]["info"]["status"] == "FINISHED"
