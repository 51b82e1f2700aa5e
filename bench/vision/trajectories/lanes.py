"""Explicit vector arithmetic for numba kernels, on any processor that LLVM knows.

numba's own vectoriser gives up on sorting networks, wide stencils and look-ups. A function decorated
with `lanewise` is instead run once, while its caller compiles: its arithmetic on `Value`s is recorded
as LLVM vector instructions, and its Python loops and lists unroll and vanish. Only generic
instructions are used, which LLVM fits to the registers at hand.
"""

import inspect
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from copy import copy
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, models, register_model

LANES = 16
"""Neighbouring pixels handled at once."""

_GIVEN_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = codegen.get_host_cpu_features() if _GIVEN_FEATURES is None else _GIVEN_FEATURES
REGISTER = 16 if "+avx512f" in _FEATURES.split(",") else 8
"""The lanes for functions that hold many vectors at once, which must then fit the processor's registers."""

_FLOAT, _DOUBLE, _INT32, _INT64 = ir.FloatType(), ir.DoubleType(), ir.IntType(32), ir.IntType(64)
_builder: ContextVar[Any] = ContextVar("builder")


class _VectorType(types.Type):
    """`LANES` floats, which a kernel can carry from one lanewise call to the next."""


VECTOR = _VectorType("lanes")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.VectorType(_FLOAT, LANES))  # type: ignore[no-untyped-call]


def _arithmetic(on_floats: str, on_integers: str, swapped: bool = False) -> Callable[..., "Value"]:
    def apply(self: "Value", other: "Operand") -> "Value":
        left, right = _alike(other, self) if swapped else _alike(self, other)
        if self.is_integer:
            return Value(getattr(_builder.get(), on_integers)(left, right))
        return Value(getattr(_builder.get(), on_floats)(left, right, flags=("contract",)))

    return apply


def _comparison(symbol: str) -> Callable[..., "Value"]:
    def apply(self: "Value", other: "Operand") -> "Value":
        compare = _builder.get().icmp_signed if self.is_integer else _builder.get().fcmp_ordered
        return Value(compare(symbol, *_alike(self, other)))

    return apply


class Value:
    """A scalar or a vector in the code being compiled. Scalars and Python numbers broadcast."""

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", swapped=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv", ""), _arithmetic("fdiv", "", swapped=True)
    __and__ = _arithmetic("", "and_")
    __xor__ = _arithmetic("", "xor")
    __rshift__ = _arithmetic("", "ashr")
    __lt__, __le__, __gt__, __ge__ = _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")

    def __init__(self, code: Any) -> None:
        self.code = code
        self.lanes: int = getattr(code.type, "count", 0)
        self.element = code.type.element if self.lanes else code.type
        self.is_integer = isinstance(self.element, ir.IntType)

    def __abs__(self) -> "Value":
        return self._call("fabs")

    def sqrt(self) -> "Value":
        return self._call("sqrt")

    def floor(self) -> "Value":
        return self._call("floor")

    def least(self) -> "Value":
        """The smallest lane of a vector without NaN."""
        return self._reduced(minimum)

    def greatest(self) -> "Value":
        """The largest lane of a vector without NaN."""
        return self._reduced(maximum)

    def total(self) -> "Value":
        return self._reduced(Value.__add__)

    def bits(self) -> "Value":
        """A vector of comparisons as an int64, the first lane lowest."""
        packed = _builder.get().bitcast(self.code, ir.IntType(self.lanes))
        return Value(_builder.get().zext(packed, _INT64))

    def all(self) -> "Value":
        """Whether every lane of a comparison holds."""
        return self.bits() >= (1 << self.lanes) - 1

    def bit_count(self) -> "Value":
        return self._call("ctpop")

    def single(self) -> "Value":
        """As float32."""
        return self._cast("sitofp" if self.is_integer else "fptrunc", _FLOAT)

    def double(self) -> "Value":
        """float32 as float64."""
        return self._cast("fpext", _DOUBLE)

    def integer(self) -> "Value":
        """Floats truncated, to int32 in a vector and int64 in a scalar. They must fit."""
        return self._cast("fptosi", _INT32 if self.lanes else _INT64)

    def byte(self) -> "Value":
        """Integers as uint8. They must fit."""
        return self._cast("trunc", ir.IntType(8))

    def wide(self) -> "Value":
        """Integers as int64."""
        return self._cast("sext", _INT64)

    def lane(self, index: "Operand") -> "Value":
        return Value(_builder.get().extract_element(self.code, _index(index)))

    def shuffled(self, order: Sequence[int], following: "Value | None" = None) -> "Value":
        """The lanes at the fixed positions `order`, which count on into `following`."""
        mask = ir.Constant(ir.VectorType(_INT32, len(order)), list(order))
        return Value(_builder.get().shuffle_vector(self.code, (following or self).code, mask))

    def take(self, positions: "Value") -> "Value":
        """The lanes at `positions`, modulo their number."""
        positions &= self.lanes - 1
        return vector([self.lane(positions.lane(index)) for index in range(positions.lanes)])

    def _reduced(self, combine: Callable[["Value", "Value"], "Value"]) -> "Value":
        if self.lanes == 1:
            return self.lane(0)
        half = self.lanes // 2
        return combine(self.shuffled(range(half)), self.shuffled(range(half, self.lanes)))._reduced(combine)

    def _cast(self, instruction: str, element: Any) -> "Value":
        target = ir.VectorType(element, self.lanes) if self.lanes else element
        return Value(getattr(_builder.get(), instruction)(self.code, target))

    def _call(self, name: str) -> "Value":
        builder = _builder.get()
        suffix = (f"v{self.lanes}" if self.lanes else "") + self.element.intrinsic_name
        signature = ir.FunctionType(self.code.type, [self.code.type])
        function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
        return Value(builder.call(function, [self.code]))


Operand = Value | float
Index = tuple[Operand, ...] | Operand


def _index(index: Operand) -> Any:
    if not isinstance(index, Value):
        return _INT64(index)
    return _builder.get().sext(index.code, _INT64)


def _alike(*operands: Operand) -> list[Any]:
    """The operands' code, broadcast to the type of the widest. Without any `Value` they are float32."""
    values = [operand for operand in operands if isinstance(operand, Value)]
    widest = max(values, key=lambda value: value.lanes, default=Value(_FLOAT(0)))
    number = int if widest.is_integer else float
    return [
        spread(each if isinstance(each, Value) else Value(widest.element(number(each))), widest.lanes).code
        for each in operands
    ]


def spread(value: Value, lanes: int = LANES) -> Value:
    """A scalar in every lane."""
    return value if value.lanes == lanes else vector([value]).shuffled([0] * lanes)


def vector(items: Sequence[Operand]) -> Value:
    codes = _alike(*items)
    result = ir.Constant(ir.VectorType(codes[0].type, len(codes)), None)
    for index, code in enumerate(codes):
        result = _builder.get().insert_element(result, code, _INT32(index))
    return Value(result)


def joined(parts: Sequence[Value]) -> Value:
    """Equally long vectors end to end. Their number is a power of two."""
    if len(parts) == 1:
        return parts[0]
    first, second = joined(parts[: len(parts) // 2]), joined(parts[len(parts) // 2 :])
    return first.shuffled(range(2 * first.lanes), second)


def where(condition: Value, chosen: Operand, otherwise: Operand) -> Value:
    options = [Value(code) for code in _alike(chosen, otherwise)]
    lanes = max(condition.lanes, options[0].lanes)
    return Value(_builder.get().select(condition.code, *(spread(each, lanes).code for each in options)))


def minimum(first: Value, second: Operand) -> Value:
    """`second` where `first` is NaN."""
    return where(first < second, first, second)


def maximum(first: Value, second: Operand) -> Value:
    """`second` where `first` is NaN."""
    return where(first > second, first, second)


class Array:
    """A C-contiguous array. Indexing reads or writes a vector that starts there, along the last axis.

    Indices never wrap round, and NUMBA_BOUNDSCHECK=1 checks every lane. Bytes are read as float32.
    """

    def __init__(self, context: Any, numba_type: Any, code: Any, lanes: int) -> None:
        self._context, self.lanes = context, lanes
        self._array = context.make_array(numba_type)(context, _builder.get(), code)
        self.shape = [Value(size) for size in cgutils.unpack_tuple(_builder.get(), self._array.shape)]

    def __getitem__(self, index: Index) -> Value:
        return self.read(index, self.lanes)

    def __setitem__(self, index: Index, value: Value) -> None:
        _builder.get().store(value.code, self._pointer(index, value.lanes), align=1)

    def read(self, index: Index, lanes: int) -> Value:
        value = Value(_builder.get().load(self._pointer(index, lanes), align=1))
        return value._cast("uitofp", _FLOAT) if value.element == ir.IntType(8) else value

    def shifted(self, start: Value, by: int) -> Value:
        """`self[start + by]` of one axis, put together from the whole vectors at and next to `start`."""
        # As integers, for which LLVM finds one instruction. For floats it takes two, and a register.
        builder, integers = _builder.get(), ir.VectorType(_INT32, self.lanes).as_pointer()
        vectors, lane = divmod(by, self.lanes)
        pointers = (self._pointer(start + (vectors + k) * self.lanes, self.lanes) for k in (0, 1))
        first, second = (Value(builder.load(builder.bitcast(each, integers), align=1)) for each in pointers)
        return first.shuffled(range(lane, lane + self.lanes), second)._cast("bitcast", _FLOAT)

    def item(self, *index: Operand) -> Value:
        return self.read(index, 0)

    @property
    def flat(self) -> "Array":
        flat = copy(self)
        flat.shape = [Value(self._array.nitems)]
        return flat

    def offset(self, *index: Operand) -> Value:
        """Where `index` lies in `flat`."""
        offset = Value(_INT64(0))
        for position, size in zip(index, self.shape, strict=True):
            offset = offset * size + Value(_index(position))
        return offset

    def ending_in(self, *sizes: int) -> "Array":
        """Tell the compiler the sizes of the last axes, which simplifies addresses. Returns the array."""
        self.shape[-len(sizes) :] = [Value(_INT64(size)) for size in sizes]
        return self

    def prefetch(self, *index: Operand) -> None:
        """Ask for the cache line at `index`. It is only a hint, so it may lie outside the array."""
        builder, byte_pointer = _builder.get(), ir.IntType(8).as_pointer()
        signature = ir.FunctionType(ir.VoidType(), [byte_pointer, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        address = builder.bitcast(self._pointer(index, 0, checked=False), byte_pointer)
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])

    def _pointer(self, index: Index, lanes: int, checked: bool = True) -> Any:
        builder = _builder.get()
        positions = [_index(each) for each in (index if isinstance(index, tuple) else (index,))]
        for axis, (position, size) in enumerate(zip(positions, self.shape, strict=True)):
            if checked and self._context.enable_boundscheck:
                extent = max(lanes - 1, 0) if axis == len(positions) - 1 else 0
                for end in (position, builder.add(position, _INT64(extent))):
                    cgutils.do_boundscheck(self._context, builder, end, size.code, axis)
        # A step for each axis leaves the compiler products that it can hoist out of loops, or share.
        pointer, stride = self._array.data, _INT64(1)
        for position, size in zip(reversed(positions), reversed(self.shape), strict=True):
            pointer = builder.gep(pointer, [builder.mul(position, stride)], inbounds=checked)
            stride = builder.mul(stride, size.code)
        element = self._array.data.type.pointee
        return builder.bitcast(pointer, ir.VectorType(element, lanes).as_pointer()) if lanes else pointer


def _argument(context: Any, numba_type: Any, code: Any, lanes: int) -> Any:
    if isinstance(numba_type, types.Array):
        if numba_type.layout != "C":
            raise TypeError("lanewise functions take C-contiguous arrays")
        return Array(context, numba_type, code, lanes)
    if isinstance(numba_type, types.BaseTuple):
        members: Any = numba_type
        items = cgutils.unpack_tuple(_builder.get(), code)
        return [_argument(context, each, member, lanes) for each, member in zip(members, items, strict=True)]
    return Value(code)


def lanewise(*returns: Any, lanes: int = LANES) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make a function of `Value`s, `Array`s and sequences of them callable from kernels, inlined.

    `returns` are the numba types of its results: none, one, or several for a tuple. Its arrays give
    vectors of `lanes`.
    """
    result_type = types.Tuple(returns) if len(returns) > 1 else returns[0] if returns else types.none

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        def emit(context: Any, builder: Any, signature: Any, codes: Any) -> Any:
            token = _builder.set(builder)
            try:
                pairs = zip(signature.args, codes, strict=True)
                result = function(*(_argument(context, each, member, lanes) for each, member in pairs))
            finally:
                _builder.reset(token)
            if len(returns) > 1:
                return context.make_tuple(builder, result_type, [value.code for value in result])
            return result.code if returns else context.get_dummy_value()

        def resolve(_typing_context: Any, *arguments: Any) -> Any:
            return result_type(*arguments), emit

        names = ["typing_context", *inspect.signature(function).parameters]
        parameters = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names]
        resolve.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        resolve.__name__ = function.__name__
        inlined: Callable[..., Any] = intrinsic(resolve)
        return inlined

    return decorate
