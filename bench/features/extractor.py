"""All that shapes a recording's features, as the key of its entry in the cache."""

import sys
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from functools import cache, partial
from importlib import import_module, metadata, util
from inspect import getattr_static
from pathlib import Path
from types import CodeType, FunctionType, MethodType
from typing import Any

import bench
from bench.core.errors import BenchError
from bench.core.paths import STARTED_NS
from bench.core.recording import Recording, Stream
from bench.core.settings import part_parameter_names
from bench.core.source import code_checksum, import_closure, imported_names
from bench.datasets.plugin import LoaderCall
from bench.features.inputs import inputs_of, named_inputs
from bench.features.keys import code_and_parameters, digest_of, recording_digest
from bench.features.reach import Reach, patches_package, reach_of_extract
from bench.io import reads
from bench.methods.loading import plugins
from bench.methods.method import Method

_PROCESS = uuid.uuid4().hex
_DISTRIBUTIONS = {"PIL": "pillow", "skimage": "scikit-image", "sklearn": "scikit-learn"}
_PLUMBING = {
    "filelock",
    "lazy_loader",
    "matplotlib",
    "platformdirs",
    "psutil",
    "pydantic",
    "pydantic_core",
    "tqdm",
}
"""Libraries that compute no feature."""


@dataclass(frozen=True)
class Code:
    """Files of this package with the `checksum` of their bytes, and a `digest` that adds the libraries."""

    files: tuple[Path, ...]
    checksum: str
    digest: str

    @classmethod
    def of(cls, modules: Iterable[str], own_files: Iterable[Path] = ()) -> "Code":
        """`modules` with all that they import. Code that was edited under this process is like no other."""
        files, packages = import_closure(modules)
        libraries = {name: _version(name) for name in packages - _PLUMBING - sys.stdlib_module_names}
        edited = any(STARTED_NS < file.stat().st_mtime_ns < time.time_ns() for file in (*files, *own_files))
        checksum = code_checksum(files)
        return cls(tuple(files), checksum, digest_of(checksum, libraries, _PROCESS if edited else ""))


@dataclass(frozen=True)
class Key:
    """What is known of one extraction beforehand. The files that it turns out to read complete the key.

    digest    of the code, the parameters and the streams
    code      the package's part in it
    sources   the user's files whose code takes part
    plug_in   whether the method's own code is among them
    inputs    what that code had read in the command's own process, which a worker may only be sent
    """

    digest: str
    code: tuple[Code, ...]
    sources: tuple[str, ...]
    plug_in: bool
    inputs: tuple[str, ...]

    @property
    def place(self) -> str:
        """The same code may read other files when it lies elsewhere, or is run from another folder."""
        return digest_of(self.digest, self.sources, str(Path.cwd()))

    def inputs_now(self, method: Method) -> dict[str, str]:
        """Call this after extracting, in the process that did it."""
        if any(code_checksum(code.files) != code.checksum for code in self.code):
            raise BenchError("the code of bench has changed since the run began, or differs on a worker.")
        if self.sources:
            named = named_inputs(method, _reach(type(method)), self.sources) if self.plug_in else ()
            reads.book(self.sources[0], [*self.inputs, *named])
        return inputs_of(self.sources)


class Extractor:
    """A method's side of the keys. Methods with the same `digest` share their features."""

    def __init__(self, method: Method) -> None:
        kind, key = type(method), method.extraction_key()
        shipped = next(base for base in kind.__mro__ if base not in plugins.foreign_classes(kind))
        self.plug_in = kind is not shipped and (key is None or _changes_extraction(method, shipped))
        self.sources = plugins.user_files(kind) if self.plug_in else ()
        reach = _reach(kind if self.plug_in else shipped)
        modules = imported_names(reach.code)
        own: list[object] = []
        if self.plug_in:
            public = (reach.names | reach.attributes) & set(bench.__all__)
            modules |= {getattr(getattr(bench, name), "__module__", "") for name in public}
            own = [plugins.current_digest(kind), _plain_attributes(method, reach)]
        is_declared = key is not None and kind.extraction_key is not shipped.extraction_key
        if key is None or (self.plug_in and not is_declared):
            # The encoder and the head come after extraction.
            own.append(code_and_parameters(method, "", part_parameter_names(method)))
        if (
            "bench.methods.loading.registry" in modules
        ):  # It makes other methods, by names that no import shows.
            own.append(plugins.package_digest())
        self.code = Code.of(modules | {"bench.features.arrays"}, _shipped_files(kind))
        self.digest = digest_of(_checked(key), reach.code, self.code.digest, own)
        self._inputs = tuple(reads.reads_of(self.sources))
        self._readers: dict[frozenset[str], Code] = {}

    def key(self, recording: Recording) -> Key:
        """The key for a recording that is narrowed to the method's streams."""
        parts = [part for stream in recording.streams.values() for part in _reader_parts(stream)]
        functions = [part for part in parts if isinstance(part, FunctionType)]
        modules = frozenset(str(function.__module__) for function in functions)
        ours = frozenset(name for name in modules if name.partition(".")[0] == "bench")
        loaders = sorted({str(part.file) for part in parts if isinstance(part, LoaderCall)})
        if ours not in self._readers:
            self._readers[ours] = Code.of(ours)
        users = [_instructions(f.__code__) for f in functions if f.__module__ not in ours]
        digest = digest_of(self.digest, self._readers[ours].digest, users, recording_digest(recording))
        code = self.code, self._readers[ours]
        return Key(digest, code, (*self.sources, *loaders), self.plug_in, self._inputs)


def _reach(kind: type) -> Reach:
    files = [*map(Path, plugins.user_files(kind)), *_shipped_files(kind)]
    return reach_of_extract(tuple(file.read_bytes() for file in files if file.is_file()))


def _shipped_files(kind: type) -> list[Path]:
    ours = [base for base in kind.__mro__ if base.__module__.partition(".")[0] == "bench"]
    return [Path(file) for base in ours if (file := plugins.source_file(base))]


def _changes_extraction(method: Method, shipped: type) -> bool:
    """Whether a subclass replaces anything that `shipped` extracts with, other than a parameter's value."""
    kind = type(method)
    parameters = {field.name for field in fields(shipped)} if is_dataclass(shipped) else set()
    used = {name for name in _reach(shipped).attributes if hasattr(shipped, name) or name in parameters}
    defined = {name for owner in (method, *plugins.foreign_classes(kind)) for name in vars(owner)}
    return bool(
        defined & (used - parameters | {"extraction_key", "__getattribute__"})
        or any(plugins.foreign_classes(type(getattr(method, name))) for name in used & parameters)
        or any(patches_package(Path(f).read_bytes()) for f in plugins.user_files(kind) if Path(f).is_file())
    )


def _plain_attributes(method: Method, reach: Reach) -> dict[str, object]:
    """Numbers and texts that `extract` reads and that are no parameters. A script may have set them."""
    parameters = {field.name for field in fields(method)} if is_dataclass(method) else set()
    names = reach.attributes - reach.assigned - parameters
    values = {name: getattr_static(method, name, None) for name in names if not name.startswith("__")}
    return {name: value for name, value in values.items() if isinstance(value, int | float | str)}


def _reader_parts(reader: object, depth: int = 12) -> Iterator[object]:
    """A stream's function, and those that it wraps. A stream that is known by its content needs none."""
    inner: Iterable[object] = ()
    if isinstance(reader, Stream):
        inner = [reader.read] if reader.sources or reader.recipe else []
    elif isinstance(reader, partial):
        inner = [reader.func, *reader.args, *reader.keywords.values()]
    elif isinstance(reader, MethodType):
        inner = [reader.__func__]
    elif isinstance(reader, Recording):
        inner = reader.streams.values()
    elif isinstance(reader, FunctionType):
        yield reader
        inner = [cell.cell_contents for cell in reader.__closure__ or ()]
    elif isinstance(reader, LoaderCall):
        yield reader
    elif callable(reader) and not isinstance(reader, type):
        inner = [getattr(reader, "__wrapped__", None) or vars(type(reader)).get("__call__")]
    for part in inner if depth else ():
        yield from _reader_parts(part, depth - 1)


def _instructions(code: CodeType) -> list[object]:
    """What a function does, wherever it stands."""
    constants = [
        _instructions(c) if isinstance(c, CodeType) else sorted(map(repr, c if type(c) is frozenset else [c]))
        for c in code.co_consts
    ]
    return [code.co_code.hex(), code.co_names, constants]


@cache
def _version(package: str) -> str:
    if package == "cv2":  # OpenCV's wheels overwrite each other, so their metadata may be of another.
        return str(import_module(package).__version__)
    for distribution in metadata.distributions(name=_DISTRIBUTIONS.get(package, package)):
        return distribution.version
    with suppress(ImportError, ValueError, OSError):  # Its distribution has another name.
        if (spec := util.find_spec(package)) and spec.origin and not reads.is_users(spec.origin):
            return str(Path(spec.origin).stat().st_mtime_ns)
    return ""


def _checked(key: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
    try:
        digest_of(key)
    except (TypeError, ValueError) as error:
        raise BenchError(f"extraction_key must give JSON values: {error}") from error
    return key
