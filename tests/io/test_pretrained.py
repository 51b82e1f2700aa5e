import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from bench.core.errors import BenchError
from bench.io.pretrained import model_folder, quiet_loading, weights_digest
from tests.io.samples import put

FILES = {"config.json": "{}", "model.safetensors": "weights"}
COMMIT = "a" * 40


def write_model(folder, files=FILES):
    for name, content in files.items():
        put(folder / name, content)
    return folder


@pytest.fixture
def cached(tmp_path, monkeypatch):
    """A function that puts `lab/net` in the hub's cache. That begins empty, and there is no network."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    home = tmp_path / "hub" / "models--lab--net"

    def write(files=FILES):
        put(home / "refs" / "main", COMMIT)
        return write_model(home / "snapshots" / COMMIT, files)

    return write


@pytest.fixture
def hub(cached, monkeypatch):
    """A stand-in for the hub, which offers its `files` or raises its `error`."""
    import huggingface_hub

    real, state = huggingface_hub.snapshot_download, SimpleNamespace(files=FILES, error=None, downloads=0)

    def download(name, dry_run=False, **options):
        if options.get("local_files_only"):
            return real(name, **options)
        if state.error:
            raise huggingface_hub.errors.DryRunError("no access") from state.error
        if dry_run:
            return [SimpleNamespace(filename=f, file_size=44e6, will_download=True) for f in state.files]
        time.sleep(0.1)
        state.downloads += 1
        return str(cached(state.files))

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return state


def test_the_digest_follows_weights_and_settings_but_not_their_place(tmp_path):
    first = weights_digest(write_model(tmp_path / "a"))
    assert weights_digest(str(write_model(tmp_path / "b", FILES | {"README.md": "hello"}))) == first
    for name in FILES:
        assert weights_digest(write_model(tmp_path / "c", FILES | {name: "other"})) != first


@pytest.mark.parametrize(
    ("files", "lacking"),
    [({"config.json": "{}", "pytorch_model.bin": ""}, "safetensors"), ({"a.safetensors": ""}, "config.json")],
)
def test_a_folder_that_is_no_model_is_refused(tmp_path, files, lacking):
    with pytest.raises(BenchError, match=f"has no .*{lacking}"):
        model_folder(write_model(tmp_path, files))


def test_a_name_needs_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(BenchError, match="extra 'learned'"):
        model_folder("lab/net")


@pytest.mark.learned
def test_only_a_whole_cached_model_serves_without_network(cached, caplog):
    cached({"config.json": "{}"})
    with pytest.raises(BenchError, match=r"could not be downloaded.*hf download lab/net"):
        model_folder("lab/net")
    assert cached() == model_folder("lab/net")
    assert "Downloading" not in caplog.text


@pytest.mark.learned
def test_a_mistyped_folder_is_not_looked_for_on_the_hub(hub, tmp_path):
    for name in (tmp_path / "modle", "./modle", ""):
        with pytest.raises(BenchError, match=r"There is no folder.*Give the folder"):
            model_folder(name)


@pytest.mark.learned
def test_two_at_once_download_and_announce_once(hub, caplog):
    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(model_folder, ["lab/net"] * 2))) == 1
    assert hub.downloads == caplog.text.count("Downloading the model lab/net (88 MB)") == 1


@pytest.mark.learned
def test_a_model_without_safetensors_is_not_downloaded(hub):
    hub.files = {"config.json": "{}"}
    with pytest.raises(BenchError, match="lab/net has no weights in the safetensors format"):
        model_folder("lab/net")
    assert hub.downloads == 0


@pytest.mark.learned
def test_an_unknown_name_is_told_from_a_missing_network(hub):
    from huggingface_hub.errors import RepositoryNotFoundError

    response = SimpleNamespace(status_code=404, headers={}, request=None)
    hub.error = RepositoryNotFoundError("not found", response=response)
    with pytest.raises(BenchError, match="no model of that name"):
        model_folder("lab/nett")


@pytest.mark.learned
def test_loading_is_quiet_only_for_the_while(tmp_path, capfd):
    from transformers import Dinov2Config, Dinov2Model
    from transformers.utils import logging

    before = logging.get_verbosity(), logging.is_progress_bar_enabled()
    with quiet_loading():
        config = Dinov2Config(hidden_size=8, num_hidden_layers=1, num_attention_heads=1)
        Dinov2Model(config).save_pretrained(tmp_path)
        Dinov2Model.from_pretrained(model_folder(tmp_path))
    assert capfd.readouterr() == ("", "")
    assert (logging.get_verbosity(), logging.is_progress_bar_enabled()) == before
