"""From what the user typed to a method."""

import dataclasses
import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError, blamed
from bench.core.paths import shipped
from bench.core.settings import configured, flattened, parameter_names, parameters_of
from bench.io.files import read_toml
from bench.io.modules import load_file
from bench.methods.loading import plugins
from bench.methods.method import Method

MethodSpec = str | Method | type[Method]
"""A preset's or entry point's name, `file.py:Class`, a preset file, or in Python a method or its class."""


@dataclass(frozen=True)
class Preset:
    """All that is needed to make a method anew, in any process.

    implementation   `module:Class`, or `file.py:Class` with an absolute path
    parameters       the preset's own values
    settings         the user's values, which override them
    given            the class or object itself, if it came from Python
    """

    name: str
    implementation: str
    description: str = ""
    citation: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    given: Method | type[Method] | None = None

    @property
    def kind(self) -> type[Method]:
        """The method's class. Asking for it runs the module that defines it."""
        if self.given is None:
            return _load_class(self.implementation)
        return self.given if isinstance(self.given, type) else type(self.given)

    def with_settings(self, settings: Mapping[str, Any] | None) -> "Preset":
        return replace(self, settings={**self.settings, **(settings or {})})

    def build(self) -> Method:
        """A new, unfitted method."""
        kind = self.kind
        names = parameter_names(kind)
        values = flattened(self.parameters, names) | flattened(self.settings, names)
        with blamed(self.name):
            return configured(kind, values, self.given if isinstance(self.given, Method) else None)

    def changes(self) -> dict[str, Any]:
        """The parameters that differ from the preset's, as JSON values."""
        built = parameters_of(self.build())
        try:
            usual = parameters_of(replace(self, settings={}, given=self.given and self.kind).build())
        except BenchError:  # It has a parameter without a default.
            usual = {}
        return {name: value for name, value in built.items() if name not in usual or usual[name] != value}


def preset_names() -> list[str]:
    """The methods that ship with the package."""
    return sorted(path.stem for path in shipped("methods").glob("*.toml"))


def find_preset(spec: MethodSpec) -> Preset:
    """The preset that `spec` stands for. No code is run yet."""
    if not isinstance(spec, str):
        return _from_python(spec)
    if spec in preset_names():
        return _read_preset(shipped("methods") / f"{spec}.toml")
    if spec.endswith(".toml"):
        return _read_preset(Path(spec).expanduser())
    if spec.endswith(".py"):
        raise BenchError(f"Name the class in {spec} as well, as in {spec}:Mine.")
    if ":" in spec:
        return Preset(spec.rpartition(":")[2], _anchored(spec, Path.cwd()))
    if spec in (installed := plugins.entry_points()):
        return Preset(spec, installed[spec])
    raise BenchError(
        f"There is no method called {spec!r}. Choose from {', '.join([*preset_names(), *installed])}, "
        "or give your own as file.py:Class."
    )


def make_method(spec: MethodSpec, settings: Mapping[str, object] | None = None) -> Method:
    """A new method, with `settings` by dotted name in place of the preset's values."""
    return find_preset(spec).with_settings(settings).build()


def _from_python(given: Method | type[Method]) -> Preset:
    kind = _checked(given if isinstance(given, type) else type(given), repr(given))
    if given is not kind and not dataclasses.is_dataclass(kind) and kind.__init__ is not object.__init__:
        raise BenchError(f"Make {kind.__name__} a @dataclass, so that each fold can get a new one like it.")
    return Preset(kind.__name__, f"{kind.__module__}:{kind.__qualname__}", given=given)


def _read_preset(path: Path) -> Preset:
    fields = read_toml(path)
    kinds = {"implementation": str, "description": str, "citation": str, "parameters": dict}
    if "implementation" not in fields or not all(isinstance(v, kinds.get(k, ())) for k, v in fields.items()):
        raise BenchError(
            f'{path} is no preset. It holds implementation = "file.py:Class" or "module:Class", '
            "and may hold description, citation and a table [parameters]."
        )
    fields["implementation"] = _anchored(fields["implementation"], path.parent)
    return Preset(path.stem, **fields)


def _anchored(implementation: str, folder: Path) -> str:
    source, _, name = implementation.rpartition(":")
    return (
        f"{(folder / Path(source).expanduser()).resolve()}:{name}"
        if source.endswith(".py")
        else implementation
    )


def _load_class(implementation: str) -> type[Method]:
    source, _, name = implementation.rpartition(":")
    if source.endswith(".py"):
        defined = vars(load_file(Path(source)))
        if name not in defined:
            methods = [
                key for key, value in defined.items() if _is_method(value) and plugins.foreign_classes(value)
            ]
            raise BenchError(
                f"{source} has no class {name!r}. Its methods are: {', '.join(methods) or 'none'}."
            )
        found = defined[name]
    else:
        with blamed(f"{implementation} cannot be loaded"):
            found = pkgutil.resolve_name(implementation)
    kind = _checked(found, implementation)
    plugins.source_digest(kind)  # Taken now, while the files are those that were run.
    return kind


def _is_method(found: object) -> bool:
    return isinstance(found, type) and issubclass(found, Method)


def _checked(found: Any, name: str) -> type[Method]:
    if not _is_method(found):
        raise BenchError(f"{name} is not a subclass of bench.Method.")
    kind: type[Method] = found
    if inspect.isabstract(kind):
        raise BenchError(f"{name} lacks {', '.join(sorted(kind.__abstractmethods__))}. Define each of them.")
    if kind.classify is Method.classify and kind.segment is Method.segment:
        raise BenchError(f"{name} does no task. Define classify, segment or both.")
    return kind
