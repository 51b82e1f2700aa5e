import subprocess
import sys

import pytest


@pytest.mark.learned
def test_a_command_that_has_loaded_pytorch_ends_quietly():
    program = "import torch._dynamo; from bench.cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, "--help"], capture_output=True, text=True, check=True
    )
    assert done.stderr == ""
