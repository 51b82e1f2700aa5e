"""Which code ran, and on what."""

import platform
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path

from bench.methods.loading.plugins import package_digest
from bench.records.run import Provenance

_CHECKOUT = Path(__file__).resolve().parents[2]
_LIBRARIES = (
    *("manipulation-bench", "numpy", "scipy", "numba", "av"),
    *("scikit-learn", "scikit-image", "liblinear-official"),
)
_NETWORK_LIBRARIES = ("torch", "transformers")


@cache
def provenance(with_networks: bool = False) -> Provenance:
    """This package's commit and code digest, the versions of the libraries, and the kind of machine."""
    # OpenCV's wheels overwrite each other's files, so their metadata need not describe what is loaded.
    import cv2

    libraries = (*_LIBRARIES, *_NETWORK_LIBRARIES) if with_networks else _LIBRARIES
    versions = {name: found.version for name in libraries for found in metadata.distributions(name=name)}
    return Provenance(
        commit=_git("rev-parse", "HEAD") or None,
        modified=bool(_git("status", "--porcelain", "bench", "methods", "datasets", "protocols")),
        code_hash=package_digest()[:12],
        versions={"python": platform.python_version(), "opencv": cv2.__version__, **versions},
        machine=f"{platform.system()} {platform.machine()}",
    )


def _git(*arguments: str) -> str:
    if not (_CHECKOUT / ".git").exists():
        return ""
    command = ["git", "--no-optional-locks", "-C", str(_CHECKOUT), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return done.stdout.strip()
