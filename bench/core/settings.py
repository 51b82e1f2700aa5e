"""The settings of methods and loaders: the fields of a dataclass, by dotted name.

Limits are stated in the fields' types, with pydantic's constraints.
"""

import copy
import dataclasses
import difflib
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import Annotated, Any, ClassVar, TypeVar, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from bench.core.errors import BenchError

_Settings = TypeVar("_Settings")

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
PositiveInt = Annotated[int, Field(ge=1)]
NonNegativeInt = Annotated[int, Field(ge=0)]


class Checked:
    """A base for dataclasses that keep their limits also when they are made without `configured`."""

    def __post_init__(self) -> None:
        check_limits(self, type(self))


class Part(ABC):
    """The value of a field whose class is itself a setting, as in `head=svm`.

    Its parameters' names begin with `prefix`, by default its class's name in lower case, as in `svm.kernel`.
    """

    prefix: ClassVar[str | None] = None

    @property
    @abstractmethod
    def choice(self) -> str:
        """The setting's value that stands for this class."""

    @abstractmethod
    def replaced_by(self, choice: Any) -> "Part":
        """The part of the same kind that `choice` stands for: a name, a class or the part itself."""


def check_limits(settings: object, kind: type) -> None:
    """Hold `settings` to the types of the fields of `kind`, its class or a base."""
    for field in _fields(kind):
        if not dataclasses.is_dataclass(value := getattr(settings, field.name)):
            object.__setattr__(settings, field.name, _validated(field.name, value, kind, field))


def parts_of(settings: object) -> dict[str, Any]:
    """The parts of an object, or the default ones of a class, by the names of their fields."""
    values = {
        field.name: _default(field) if isinstance(settings, type) else getattr(settings, field.name)
        for field in _fields(settings)
    }
    return {name: value for name, value in values.items() if isinstance(value, Part)}


def part_parameter_names(settings: object) -> list[str]:
    """The names that choose an object's parts, and those of the parts' parameters."""
    return list(by_dotted_name(parts_of(settings), ""))


def flattened(tables: Mapping[str, Any], names: Collection[str], prefix: str = "") -> dict[str, Any]:
    """Nested tables by dotted name. A table that is itself the value of one of `names` stays whole."""
    flat: dict[str, Any] = {}
    for key, value in tables.items():
        if isinstance(value, Mapping) and prefix + key not in names:
            flat |= flattened(value, names, f"{prefix}{key}.")
        elif dataclasses.is_dataclass(value) and prefix + key not in names:
            flat |= values_of(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def values_of(settings: object, prefix: str = "") -> dict[str, Any]:
    """Every parameter of a method, or of a dataclass inside one."""
    return by_dotted_name({field.name: getattr(settings, field.name) for field in _fields(settings)}, prefix)


def parameters_of(settings: object) -> dict[str, Any]:
    """`values_of` as JSON values. An object that has no such form stands as a digest of its content."""
    values = {
        name: sorted(v, key=repr) if isinstance(v, set | frozenset) else v
        for name, v in values_of(settings).items()
    }
    parameters: dict[str, Any] = to_jsonable_python(values, fallback=_content_digest)
    return parameters


def parameter_names(kind: type, values: Mapping[str, Any] | None = None, base: object = None) -> list[str]:
    """The names that `configured` takes for this class, with the parts that `values` choose."""
    return list(by_dotted_name(_starting_values(kind, values or {}, base, ""), ""))


def configured(kind: type[_Settings], values: Mapping[str, Any], base: object = None) -> _Settings:
    """A new `kind` with `values` in place of its defaults, or of `base`'s. Text is read by type."""
    known = parameter_names(kind, values, base)
    values = flattened(values, known)
    if unknown := [name for name in values if name not in known]:
        raise BenchError(no_such_parameter(unknown[0], known))
    return _build(kind, values, base, "")


def no_such_parameter(name: str, known: Collection[str]) -> str:
    """The message for a name that is not among `known`."""
    if not known:
        return f"there is no parameter '{name}', nor any other. Parameters are the fields of a @dataclass."
    close = [other for other in known if other.endswith(f".{name}")] or difflib.get_close_matches(
        name, known, 2
    )
    guess = f" Did you mean {' or '.join(close)}?" if close else ""
    return f"there is no parameter '{name}'.{guess} The parameters are: {', '.join(known)}."


def _fields(settings: object) -> list[dataclasses.Field[Any]]:
    return [f for f in dataclasses.fields(settings) if f.init] if dataclasses.is_dataclass(settings) else []


def _default(field: dataclasses.Field[Any]) -> Any:
    # A class that was sent to a worker holds copies of `MISSING`, so `is` cannot tell.
    return field.default_factory() if callable(field.default_factory) else field.default


def _starting_values(kind: type, values: Mapping[str, Any], base: object, prefix: str) -> dict[str, Any]:
    """Each field's value in `base`, or its default; for a part, the one that `values` choose."""
    starting = {}
    for field in _fields(kind):
        value = _default(field) if base is None else getattr(base, field.name)
        if isinstance(value, Part):
            if prefix:
                raise BenchError(
                    f"{prefix}{field.name} is a part, so it must be a field of the method itself."
                )
            value = value.replaced_by(values.get(field.name, value))
        starting[field.name] = value
    return starting


def _inner_prefix(name: str, value: object) -> str:
    if not isinstance(value, Part):
        return f"{name}."
    return f"{type(value).__name__.lower()}." if value.prefix is None else value.prefix


def by_dotted_name(fields: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The values of these fields, and of the dataclasses among them."""
    values: dict[str, Any] = {}
    for name, value in fields.items():
        own = {prefix + name: value}
        if dataclasses.is_dataclass(value):
            own = {prefix + name: value.choice} if isinstance(value, Part) else {}
            own |= values_of(value, prefix + _inner_prefix(name, value))
        if twice := own.keys() & values.keys():
            raise BenchError(
                f"the method and one of its parts both have a parameter {min(twice)}. Rename one."
            )
        values |= own
    return values


def _build(kind: type[_Settings], values: Mapping[str, Any], base: object, prefix: str) -> _Settings:
    arguments, starting = {}, _starting_values(kind, values, base, prefix)
    for field in _fields(kind):
        name, current = prefix + field.name, starting[field.name]
        if dataclasses.is_dataclass(current):
            inner = prefix + _inner_prefix(field.name, current)
            arguments[field.name] = _build(type(current), values, current, inner)
        elif name in values:
            arguments[field.name] = _validated(name, values[name], kind, field)
        elif isinstance(current, type(dataclasses.MISSING)):
            raise BenchError(f"{name} has no default. Give it with --set {name}=VALUE.")
        else:
            arguments[field.name] = copy.deepcopy(current)
    try:
        return kind(**arguments)
    except ValueError as error:
        raise BenchError(f"{prefix[:-1] or 'the parameters'}: {error}") from error


def _hint(kind: type, field: dataclasses.Field[Any]) -> Any:
    try:
        return (
            get_type_hints(kind, include_extras=True)[field.name]
            if isinstance(field.type, str)
            else field.type
        )
    except NameError as error:
        raise BenchError(
            f"the type of {field.name} cannot be resolved: {error}. Import it at run time."
        ) from error


@cache
def _adapter(kind: type, field: dataclasses.Field[Any]) -> TypeAdapter[Any]:
    return TypeAdapter(_hint(kind, field), config=ConfigDict(arbitrary_types_allowed=True))


def _validated(name: str, value: Any, kind: type, field: dataclasses.Field[Any]) -> Any:
    reason = ""
    for reading in _readings(value, text_first=_hint(kind, field) is not Any):
        try:
            result = _adapter(kind, field).validate_python(copy.deepcopy(reading))
        except ValidationError as error:
            first = error.errors()[0]
            reason = (
                "write a list in brackets, as in [1,2]"
                if first["type"] in ("tuple_type", "list_type")
                else first["msg"]
            )
            continue
        if isinstance(reading, bool) and not isinstance(result, bool):
            reason = "it is not a switch"
        elif isinstance(result, float) and math.isnan(result):
            reason = "it needs a number"
        else:
            return result
    raise BenchError(f"{name} cannot be {value!r}: {reason[0].lower()}{reason[1:]}.")


def _readings(value: Any, text_first: bool) -> Iterator[Any]:
    """What typed text may mean: itself, nothing, or a JSON value."""
    if not isinstance(value, str):
        yield value
        return
    if value == "null":
        yield None
    if text_first:
        yield value
    if value.lower() == "none":
        yield None
    try:
        yield json.loads(value)
    except (ValueError, RecursionError):
        yield [item.strip() for item in value[1:-1].split(",")] if value[:1] + value[-1:] == "[]" else value


def _content_digest(value: object) -> str:
    import joblib

    return f"{type(value).__name__} {joblib.hash(value)}"
