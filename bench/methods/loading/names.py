"""The names that methods have. This loads no library, so that a wrong name is refused at once."""

from importlib import metadata

from bench.core.errors import BenchError
from bench.core.paths import shipped

ENTRY_POINTS = "bench.methods"


def preset_names() -> list[str]:
    """The methods that ship with the package."""
    return sorted(path.stem for path in shipped("methods").glob("*.toml"))


def entry_points() -> dict[str, str]:
    """The methods that installed packages offer: `module:Class` by name."""
    return {point.name: point.value for point in metadata.entry_points(group=ENTRY_POINTS)}


def require_method(spec: str) -> None:
    """Refuse what is neither a method's name, a preset file, `file.py:Class` nor `module:Class`."""
    if spec.endswith(".py"):
        raise BenchError(f"Name the class in {spec} as well, as in {spec}:Mine.")
    if spec in preset_names() or spec.endswith(".toml") or ":" in spec:
        return
    if spec not in (installed := entry_points()):
        raise BenchError(
            f"There is no method called {spec!r}. Choose from {', '.join([*preset_names(), *installed])}, "
            "or give your own as file.py:Class."
        )
