import subprocess
import sys

import pytest

from bench.core import learned
from bench.core.errors import BenchError


@pytest.mark.learned
def test_without_the_extra_the_install_commands_are_given(monkeypatch):
    assert learned.installed()
    monkeypatch.setitem(sys.modules, "torch", None)
    assert not learned.installed()
    with pytest.raises(BenchError, match=r'(?s)^Tracking needs.*uv sync --extra learned.*pip install "\.\['):
        learned.require("Tracking")


@pytest.mark.learned
def test_listing_methods_imports_no_torch():
    code = (
        "import sys, bench, bench.io.pretrained; from bench.core.learned import require; require('This');"
        "[*map(bench.make_method, bench.list_methods())]; print({'torch', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.learned
def test_a_gpu_is_taken_if_it_is_there_and_refused_if_not(monkeypatch):
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: False)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    assert [learned.device_of(choice).type for choice in ("auto", "cpu")] == ["cuda", "cpu"]
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    assert learned.device_of("auto").type == "cpu"
    with pytest.raises(BenchError, match=r"'cuda' is asked for.*finds only cpu"):
        learned.device_of("cuda")


@pytest.mark.learned
@pytest.mark.parametrize(("is_native", "expected"), [(True, "torch.bfloat16"), (False, "torch.float32")])
def test_bfloat16_is_never_emulated(monkeypatch, is_native, expected):
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: is_native)
    assert str(learned.inference_dtype(learned.device_of("cpu"))) == expected
