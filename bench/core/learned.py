"""The extra `learned`: whether PyTorch and Transformers are here, and what they run on.

Importing this module imports neither.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal

from bench.core.errors import BenchError

if TYPE_CHECKING:
    import torch

Device = Literal["auto", "cpu", "cuda", "mps"]
"""Where a network runs: `cuda` is an NVIDIA GPU, `mps` an Apple GPU, and `auto` a GPU if there is one."""

_MODULES = ("torch", "transformers", "huggingface_hub")


def installed() -> bool:
    """Whether the extra is installed. Nothing is imported to find out."""
    return all(find_spec(name) for name in _MODULES)


def require(purpose: str) -> None:
    """Refuse with the install commands, unless the extra is installed.

    Parameters
    ----------
    purpose : str
        What needs the extra, as the subject of a sentence: "Tracking objects in colour video".
    """
    if not installed():
        raise BenchError(
            f"{purpose} needs PyTorch and Transformers, which come with the extra 'learned'. "
            "In your clone of the project, run one of:\n"
            "  uv sync --extra learned\n"
            '  pip install ".[learned]"\n'
            "See docs/installing.md for a smaller install without GPU libraries."
        )


def device_of(choice: Device = "auto") -> "torch.device":
    """The device to run on. A GPU that is asked for by name and is absent is refused."""
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    usable = [name for name, is_present in present.items() if is_present]
    if choice == "auto":
        return torch.device(usable[0])
    if choice not in usable:
        raise BenchError(
            f"The device '{choice}' is asked for, but PyTorch {torch.__version__} finds only "
            f"{' and '.join(usable)} here. Set device=auto, or install a driver and a PyTorch for your GPU."
        )
    return torch.device(choice)


def inference_dtype(device: "torch.device") -> "torch.dtype":
    """bfloat16 where the device computes in it natively, else float32. Emulated, it would be slower."""
    import torch

    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        # Processors with AMX have AVX-512 BF16 too. PyTorch 2.9 has no public name for this question.
        is_native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32
