"""The settings of methods and loaders: the fields of a dataclass, by dotted name.

Limits are stated in the fields' types, with pydantic's constraints.
"""

import copy
import dataclasses
import difflib
import json
import math
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import Annotated, Any, TypeVar, get_type_hints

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
        for field in _fields(self):
            if not dataclasses.is_dataclass(value := getattr(self, field.name)):
                _validated(field.name, value, type(self), field)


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
    values: dict[str, Any] = {}
    for field in _fields(settings):
        value = getattr(settings, field.name)
        if dataclasses.is_dataclass(value):
            values |= values_of(value, f"{prefix}{field.name}.")
        else:
            values[prefix + field.name] = value
    return values


def parameters_of(settings: object) -> dict[str, Any]:
    """`values_of` as JSON values. An object that has no such form stands as a digest of its content."""
    values = {
        name: sorted(v, key=repr) if isinstance(v, set | frozenset) else v
        for name, v in values_of(settings).items()
    }
    parameters: dict[str, Any] = to_jsonable_python(values, fallback=_content_digest)
    return parameters


def parameter_names(kind: type) -> list[str]:
    """The names that `configured` takes for this class."""
    return list(_defaults(kind))


def configured(kind: type[_Settings], values: Mapping[str, Any], base: object = None) -> _Settings:
    """A new `kind` with `values` in place of its defaults, or of `base`'s. Text is read by type."""
    known = list(values_of(base)) if base else parameter_names(kind)
    values = flattened(values, known)
    if unknown := [name for name in values if name not in known]:
        raise BenchError(no_such_parameter(unknown[0], known))
    return _build(kind, values, base, "")


def no_such_parameter(name: str, known: Collection[str]) -> str:
    """The message for a name that is not among `known`."""
    if not known:
        return f"there is no parameter '{name}', nor any other. Parameters are the fields of a @dataclass."
    close = [other for other in known if other.endswith(f".{name}")] or difflib.get_close_matches(
        name, known, 1
    )
    guess = f" Did you mean {' or '.join(close)}?" if close else ""
    return f"there is no parameter '{name}'.{guess} The parameters are: {', '.join(known)}."


def _fields(settings: object) -> list[dataclasses.Field[Any]]:
    return [f for f in dataclasses.fields(settings) if f.init] if dataclasses.is_dataclass(settings) else []


def _default(field: dataclasses.Field[Any]) -> Any:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


def _defaults(kind: type) -> dict[str, Any]:
    defaults: dict[str, Any] = {}
    for field in _fields(kind):
        value = _default(field)
        defaults |= values_of(value, f"{field.name}.") if _fields(value) else {field.name: value}
    return defaults


def _build(kind: type[_Settings], values: Mapping[str, Any], base: object, prefix: str) -> _Settings:
    arguments = {}
    for field in _fields(kind):
        name = prefix + field.name
        current = _default(field) if base is None else getattr(base, field.name)
        if dataclasses.is_dataclass(current):
            arguments[field.name] = _build(type(current), values, current, f"{name}.")
        elif name in values:
            arguments[field.name] = _validated(name, values[name], kind, field)
        elif current is dataclasses.MISSING:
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
