"""Every test downloads from its own server on loopback, through a card that names no other."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from typer.testing import CliRunner

from bench.cli.verbs.data import command
from bench.core.errors import BenchError
from bench.datasets import card
from bench.datasets.fetch import fetch_dataset
from bench.datasets.registry import open_dataset
from tests.io.samples import put
from tests.io.test_scenes import XML

NAMES = [f"training/HIDING_SECs/Hiding_0{number}/GraphML.xml" for number in (1, 2, 3)]


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    for name in NAMES:
        put(tmp_path / "served" / "mirror" / name, XML)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    text = (card.shipped("datasets") / "maniac.toml").read_text().partition("[download]")[0]
    text += f'[download]\nbase_url = "{url}/gone"\n[download.sha256]\n'
    text += "".join(f'"{name}" = "{hashlib.sha256(XML.encode()).hexdigest()}"\n' for name in NAMES)
    cards = put(tmp_path / "cards" / "maniac.toml", text).parent
    monkeypatch.setattr(card, "shipped", lambda kind: cards)
    monkeypatch.setenv("BENCH_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield f"{url}/mirror"
    server.shutdown()
    server.server_close()


def test_fetching_gives_a_dataset_and_mends_it(mirror, tmp_path):
    assert (
        "3 files downloaded" in CliRunner().invoke(command, ["fetch", "maniac", "--base-url", mirror]).output
    )
    put(tmp_path / "data" / "maniac" / NAMES[1], XML[:50])
    again = fetch_dataset("maniac", mirror + "/")
    assert (again.downloaded, again.present) == (1, 2)
    assert len(open_dataset("maniac").recordings) == 3


def test_a_wrong_file_is_named_and_not_kept(mirror, tmp_path):
    put(tmp_path / "served" / "mirror" / NAMES[0], "<html>Please log in</html>")
    with pytest.raises(BenchError, match=r"Hiding_01/GraphML\.xml does not match its checksum"):
        fetch_dataset(f"maniac={tmp_path / 'here'}", mirror)
    kept = sorted(path for path in (tmp_path / "here").rglob("*") if path.is_file())
    assert kept == [tmp_path / "here" / name for name in NAMES[1:]]


def test_a_dead_address_gets_one_message(mirror):
    with pytest.raises(BenchError, match=r"^http\S+/gone/.* answered 404.*--base-url\.$"):
        fetch_dataset("maniac")
    with pytest.raises(BenchError, match="begins with https://"):
        fetch_dataset("maniac", "mirror")
