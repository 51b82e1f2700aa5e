"""From what the user typed to a method."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError, blamed
from bench.core.paths import shipped
from bench.core.settings import Part, by_dotted_name, configured, flattened, parameter_names, parameters_of
from bench.io.files import read_toml
from bench.io.reads import is_users
from bench.methods.loading import plugins
from bench.methods.loading.names import entry_points, preset_names, require_method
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
    file             the preset's file, if it is the user's
    """

    name: str
    implementation: str
    description: str = ""
    citation: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    given: Method | type[Method] | None = None
    file: str = ""

    @property
    def kind(self) -> type[Method]:
        """The method's class. Asking for it runs the module that defines it."""
        if self.given is None:
            return _checked(plugins.load_class(self.implementation, Method), self.implementation)
        return self.given if isinstance(self.given, type) else type(self.given)

    def with_settings(self, settings: Mapping[str, Any] | None) -> "Preset":
        return replace(self, settings={**self.settings, **_with_anchored_parts(settings or {}, Path.cwd())})

    def parameter_names(self) -> list[str]:
        """The names that settings may have, with the encoder and the head that are chosen."""
        kind = self.kind
        with blamed(self.name):
            return parameter_names(kind, {**self.parameters, **self.settings}, self._base)

    def build(self) -> Method:
        """A new, unfitted method. The preset's values for a part that the settings replace are dropped."""
        names = self.parameter_names()
        own_names = replace(self, settings={}).parameter_names()
        own = flattened(self.parameters, own_names)
        kept = {name: value for name, value in own.items() if name in names or name not in own_names}
        for name, value in self.settings.items():
            if isinstance(value, Part):  # An object brings its own parameters.
                own_values = by_dotted_name({name: value})
                kept = {key: kept[key] for key in kept.keys() - own_values.keys()}
        with blamed(self.name):
            return configured(self.kind, kept | flattened(self.settings, names), self._base)

    @property
    def _base(self) -> Method | None:
        return self.given if isinstance(self.given, Method) else None

    def origin(self) -> tuple[str, ...]:
        """The user's files that tell this method from another of its name."""
        classes = [kind for kind in plugins.classes_in(self.build()) if plugins.foreign_classes(kind)]
        files = [self.file, *map(plugins.source_file, classes)]
        return tuple(dict.fromkeys(str(Path(file).resolve()) for file in files if file and is_users(file)))

    def changes(self) -> dict[str, Any]:
        """The parameters that differ from the preset's, as JSON values."""
        built = parameters_of(self.build())
        try:
            usual = parameters_of(replace(self, settings={}, given=self.given and self.kind).build())
        except BenchError:  # It has a parameter without a default.
            usual = {}
        return {name: value for name, value in built.items() if name not in usual or usual[name] != value}


def find_preset(spec: MethodSpec) -> Preset:
    """The preset that `spec` stands for. No code is run yet."""
    if not isinstance(spec, str):
        return _from_python(spec)
    require_method(spec)
    if spec in preset_names():
        return _read_preset(shipped("methods") / f"{spec}.toml")
    if spec.endswith(".toml"):
        return replace(_read_preset(path := Path(spec).expanduser()), file=str(path.resolve()))
    if ":" in spec:
        return Preset(spec.rpartition(":")[2], plugins.anchored(spec, Path.cwd()))
    return Preset(spec, entry_points()[spec])


def make_method(spec: MethodSpec, settings: Mapping[str, object] | None = None) -> Method:
    """Make a new, unfitted method.

    Parameters
    ----------
    spec : str, Method or subclass of Method
        A name that `bench list` shows, `file.py:Class`, a preset file, or a method or its class.
    settings : dict, optional
        Values by dotted name, as for `--set`. They replace the preset's.

    Examples
    --------
    >>> method = make_method("dt", {"tracks.length": 10, "encoding": "fisher", "svm.kernel": "linear"})
    >>> method.tracks.length, method.head.kernel
    (10, 'linear')
    """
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
    fields["implementation"] = plugins.anchored(fields["implementation"], path.parent)
    fields["parameters"] = _with_anchored_parts(fields.get("parameters", {}), path.parent)
    return Preset(path.stem, **fields)


def _with_anchored_parts(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """With absolute paths to the files of a user's parts, so that any process finds them."""
    return {
        name: plugins.anchored(value, folder)
        if name in ("encoding", "head") and isinstance(value, str)
        else value
        for name, value in values.items()
    }


def _checked(found: Any, name: str) -> type[Method]:
    kind: type[Method] = plugins.checked_class(found, Method, name)
    if kind.classify is Method.classify and kind.segment is Method.segment:
        raise BenchError(f"{name} does no task. Define classify, segment or both.")
    return kind
