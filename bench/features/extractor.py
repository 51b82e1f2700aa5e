"""All that shapes a recording's features, as the key of its entry in the cache."""

import sys
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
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
from bench.features.keys import code_and_parameters, recording_digest
from bench.features.reach import Reach, patches_package, reach_of_extract
from bench.features.streams import pretrained_digests
from bench.io import reads
from bench.io.digests import digest_of
from bench.methods.loading import plugins
from bench.methods.method import Method

_PROCESS = uuid.uuid4().hex
_DISTRIBUTIONS = {"PIL": "pillow", "skimage": "scikit-image", "sklearn": "scikit-learn"}
_PLUMBING = {"filelock", "lazy_loader", "matplotlib", "platformdirs", "psutil", "pydantic", "tqdm"}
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
    reach     what the method's `extract` reaches, if that is the user's code
    inputs    what that code had read in the command's own process, which a worker may only be sent
    weights   a digest of each pretrained model
    raw       whether the arrays are kept as `extract` gives them, not as `for_cache` does
    """

    digest: str
    code: tuple[Code, ...] = ()
    sources: tuple[str, ...] = ()
    reach: Reach | None = None
    inputs: tuple[str, ...] = ()
    weights: tuple[str, ...] = ()
    raw: bool = False

    @property
    def place(self) -> str:
        """The same code may read other files when it lies elsewhere, or is run from another folder."""
        return digest_of(self.digest, self.sources, str(Path.cwd()))

    def inputs_now(self, method: Method) -> dict[str, str]:
        """Call this after extracting, in the process that did it."""
        if any(code_checksum(code.files) != code.checksum for code in self.code):
            raise BenchError("the code of bench has changed since the run began, or differs on a worker.")
        if self.sources:
            named = named_inputs(method, self.reach, self.sources) if self.reach else ()
            reads.book(self.sources[0], [*self.inputs, *named])
        return inputs_of(self.sources)


class Extractor:
    """A method's side of the keys. Methods with the same `digest` share their features."""

    def __init__(self, method: Method) -> None:
        self._method, kind, key = method, type(method), method.extraction_key()
        shipped = next(b for b in kind.__mro__ if issubclass(b, Method) and not plugins.foreign_classes(b))
        is_users = kind is not shipped and (key is None or _changes_extraction(method, shipped))
        self._sources = plugins.user_files(kind) if is_users else ()
        self._inputs = tuple(reads.reads_of(self._sources))
        self._readers: dict[frozenset[str], Code] = {}

        reach = _reach(kind if is_users else shipped)
        self._reach = reach if is_users else None
        modules = {"bench.features.arrays", *imported_names(reach.code)}
        parts: list[object] = [_checked(key), reach.code]
        if is_users:
            modules |= _public_modules(reach.names | reach.attributes)
            parts += [plugins.current_digest(kind), _plain_attributes(method, reach)]
        if key is None or (is_users and kind.extraction_key is shipped.extraction_key):
            # The encoder and the head come after extraction.
            parts.append(code_and_parameters(method, "", part_parameter_names(method)))
        if "bench.methods.loading.registry" in modules:  # It makes methods by name, which no import shows.
            parts.append(plugins.package_digest())
        self._code = Code.of(modules, _shipped_files(kind))
        self.digest = digest_of(parts, self._code.digest)

    def key(self, recording: Recording, raw: bool = False) -> Key:
        """The key for a recording that is narrowed to the method's streams."""
        parts = [part for stream in recording.streams.values() for part in _reader_parts(stream)]
        functions = [part for part in parts if isinstance(part, FunctionType)]
        users = [f for f in functions if not str(f.__module__).startswith("bench.")]
        loaders = sorted({part.file for part in parts if isinstance(part, LoaderCall)})
        modules = frozenset(f.__module__ for f in functions if f not in users).union(
            *(imported_names(loader.read_text("utf-8", "replace")) for loader in loaders),
            ["bench.io.media"] if users or loaders else [],
        )
        if modules not in self._readers:
            self._readers[modules] = Code.of(modules)
        reader = self._readers[modules]
        instructions = [_instructions(function.__code__) for function in users]
        weights = tuple(pretrained_digests(self._method, recording.streams).values())
        digest = digest_of(self.digest, reader.digest, instructions, recording_digest(recording), *weights)
        if raw and type(self._method).for_cache is not Method.for_cache:
            digest = digest_of(digest, "raw")
        sources = (*self._sources, *map(str, loaders))
        return Key(digest, (self._code, reader), sources, self._reach, self._inputs, weights, raw)


def _public_modules(names: Collection[str]) -> set[str]:
    """Where those of `names` are defined that `bench` offers."""
    return {getattr(getattr(bench, name), "__module__", "") for name in dir(bench) if name in names}


def _reach(kind: type) -> Reach:
    files = [*map(Path, plugins.user_files(kind)), *_shipped_files(kind)]
    return reach_of_extract(tuple(file.read_bytes() for file in files if file.is_file()))


def _shipped_files(kind: type) -> list[Path]:
    ours = [base for base in kind.__mro__ if base.__module__.partition(".")[0] == "bench"]
    return [Path(file) for base in ours if (file := plugins.source_file(base))]


def _changes_extraction(method: Method, shipped: type) -> bool:
    """Whether a subclass replaces anything that `shipped` extracts with, other than a parameter's value."""
    kind = type(method)
    parameters = _field_names(shipped)
    used = {name for name in _reach(shipped).attributes if hasattr(shipped, name) or name in parameters}
    defined = {name for owner in (method, *plugins.foreign_classes(kind)) for name in vars(owner)}
    return bool(
        defined & (used - parameters | {"extraction_key", "__getattribute__"})
        or any(plugins.foreign_classes(type(getattr(method, name))) for name in used & parameters)
        or any(patches_package(Path(f).read_bytes()) for f in plugins.user_files(kind) if Path(f).is_file())
    )


def _field_names(kind: type) -> set[str]:
    return {field.name for field in fields(kind)} if is_dataclass(kind) else set()


def _plain_attributes(method: Method, reach: Reach) -> dict[str, object]:
    """Numbers and texts that `extract` reads and that are no parameters. A script may have set them."""
    names = reach.attributes - reach.assigned - _field_names(type(method))
    values = {name: getattr_static(method, name, None) for name in names if not name.startswith("__")}
    return {name: value for name, value in values.items() if isinstance(value, int | float | str)}


def _reader_parts(reader: object, depth: int = 16) -> Iterator[object]:
    """A stream's function, and those that it wraps. A stream that is known by its content needs none."""
    inner: Iterable[object] = ()
    if isinstance(reader, Stream):
        inner = [reader.read] if reader.sources or reader.recipe else []
    elif isinstance(reader, partial):
        inner = [reader.func, *reader.args, *reader.keywords.values()]
    elif isinstance(reader, MethodType):
        inner = [reader.__func__, *getattr(reader.__self__, "__dict__", {}).values()]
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
