"""Eight numbers at a time: a SIMD value for Numba kernels.

A `Lanes` value holds eight float32, int32 or boolean lanes and takes Python's operators. A scalar
operand is repeated across the lanes in their type. LLVM lowers the result to whatever the
processor has. Loads, stores and gathers index an array's flat memory and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
Lanes: TypeAlias = Any  # exists only inside kernels

_INDEX = ir.IntType(32)


class LanesType(types.Type):
    def __init__(self, dtype: Any, element: ir.Type) -> None:
        self.dtype = dtype
        self.vector = ir.VectorType(element, WIDTH)
        super().__init__(name=f"Lanes({dtype})")

    def __reduce__(self) -> tuple[Any, ...]:
        return _lanes_of, (self.dtype,)


FLOATS = LanesType(types.float32, ir.FloatType())
INTS = LanesType(types.int32, ir.IntType(32))
MASK = LanesType(types.boolean, ir.IntType(1))


def _lanes_of(dtype: Any) -> LanesType:
    if isinstance(dtype, types.Boolean):
        return MASK
    return FLOATS if isinstance(dtype, types.Float) else INTS


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _common(*operands: Any) -> LanesType | None:
    """The lanes that the operands share. None where they would mix floats and integers."""
    kinds = {operand for operand in operands if isinstance(operand, LanesType)}
    has_float = any(isinstance(operand, types.Float) for operand in operands)
    return kinds.pop() if len(kinds) == 1 and (FLOATS in kinds or not has_float) else None


def _spread(context: Any, builder: Any, value: Any, source: Any, lanes: LanesType) -> Any:
    if isinstance(source, LanesType):
        return value
    scalar = context.cast(builder, value, source, lanes.dtype)
    first = builder.insert_element(lanes.vector(ir.Undefined), scalar, _INDEX(0))
    return builder.shuffle_vector(first, first, INTS.vector(None))


def _define(symbol: Any, emit: Callable[..., Any], result: LanesType | None = None) -> None:
    """Give a binary operator its meaning on lanes: `emit(builder, is_float, left, right)`."""

    @type_callable(symbol)
    def infer(_context: Any) -> Any:
        return lambda left, right: (lanes := _common(left, right)) and (result or lanes)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _common(*signature.args)
        assert lanes is not None
        pairs = zip(values, signature.args, strict=True)
        operands = [_spread(context, builder, value, source, lanes) for value, source in pairs]
        return emit(builder, lanes == FLOATS, *operands)

    lower_builtin(symbol, LanesType, LanesType)(lower)
    for scalar in (types.Number, types.Boolean):
        lower_builtin(symbol, LanesType, scalar)(lower)
        lower_builtin(symbol, scalar, LanesType)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, is_float: bool, left: Any, right: Any) -> Any:
        if is_float:
            return getattr(builder, f"f{name}")(left, right, flags=["contract"])
        return getattr(builder, name)(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, is_float: bool, left: Any, right: Any) -> Any:
        return (builder.fcmp_ordered if is_float else builder.icmp_signed)(symbol, left, right)

    return emit


def _extreme(symbol: str) -> Callable[..., Any]:
    """Like the processor's own instruction, this gives the right operand where either is NaN."""

    def emit(builder: Any, is_float: bool, left: Any, right: Any) -> Any:
        return builder.select(_comparison(symbol)(builder, is_float, left, right), left, right)

    return emit


def minimum(left: Lanes, right: Lanes) -> Lanes:
    raise TypeError("minimum exists only inside kernels")


def maximum(left: Lanes, right: Lanes) -> Lanes:
    raise TypeError("maximum exists only inside kernels")


for _symbol, _name in {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.truediv: "div",
    operator.and_: "and_",
    operator.or_: "or_",
    operator.lshift: "shl",
    operator.rshift: "lshr",
}.items():
    _define(_symbol, _arithmetic(_name))
for _symbol, _name in {
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
    operator.eq: "==",
}.items():
    _define(_symbol, _comparison(_name), MASK)
_define(minimum, _extreme("<"))
_define(maximum, _extreme(">"))


def _unary(source: Any, result: Any, emit: Callable[[Any, Any], Any]) -> Any:
    def function(_typing: Any, value: Any) -> Any:
        return result(source), lambda _context, builder, _signature, args: emit(builder, args[0])

    return intrinsic(function)


def _llvm(name: str, result: ir.Type) -> Callable[[Any, Any], Any]:
    def emit(builder: Any, value: Any) -> Any:
        shape = ir.FunctionType(result, [value.type])
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), [value])

    return emit


sqrt = _unary(FLOATS, FLOATS, _llvm("llvm.sqrt.v8f32", FLOATS.vector))
absolute = _unary(FLOATS, FLOATS, _llvm("llvm.fabs.v8f32", FLOATS.vector))
floor = _unary(FLOATS, FLOATS, _llvm("llvm.floor.v8f32", FLOATS.vector))
least = _unary(INTS, types.int32, _llvm("llvm.vector.reduce.smin.v8i32", _INDEX))
greatest = _unary(INTS, types.int32, _llvm("llvm.vector.reduce.smax.v8i32", _INDEX))
to_int = _unary(FLOATS, INTS, lambda builder, value: builder.fptosi(value, INTS.vector))
to_float = _unary(INTS, FLOATS, lambda builder, value: builder.sitofp(value, FLOATS.vector))
float_bits = _unary(FLOATS, INTS, lambda builder, value: builder.bitcast(value, INTS.vector))
mask_bits = _unary(MASK, types.uint8, lambda builder, value: builder.bitcast(value, ir.IntType(8)))
lowest_bit = _unary(
    types.int64, types.int64, lambda builder, value: builder.cttz(value, cgutils.true_bit)
)


@intrinsic
def ramp(_typing: Any) -> Any:
    """The floats 0 to 7."""
    return FLOATS(), lambda *_: FLOATS.vector([float(lane) for lane in range(WIDTH)])


@intrinsic
def spread(_typing: Any, scalar: Any) -> Any:
    """One number in every lane."""
    lanes = _lanes_of(scalar)
    return lanes(scalar), lambda context, builder, _, args: _spread(
        context, builder, args[0], scalar, lanes
    )


@intrinsic
def where(_typing: Any, mask: Any, yes: Any, no: Any) -> Any:
    lanes = _common(yes, no) or _lanes_of(yes)

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        chosen = _spread(context, builder, args[1], yes, lanes)
        return builder.select(args[0], chosen, _spread(context, builder, args[2], no, lanes))

    return lanes(MASK, yes, no), emit


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, of: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), of.as_pointer())


@intrinsic
def load(_typing: Any, array: Any, at: Any) -> Any:
    """The eight 32-bit elements that start at a flat index."""
    lanes = _lanes_of(array.dtype)

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load(
            _address(context, builder, array, args[0], args[1], lanes.vector), align=4
        )

    return lanes(array, types.intp), emit


@intrinsic
def store(_typing: Any, array: Any, at: Any, value: Any) -> Any:
    """Write eight elements from a flat index, narrowing integers to the array's type."""
    lanes = _lanes_of(array.dtype)

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        stored = args[2]
        if array.dtype.bitwidth < 32:
            stored = builder.trunc(stored, ir.VectorType(ir.IntType(array.dtype.bitwidth), WIDTH))
        builder.store(
            stored, _address(context, builder, array, args[0], args[1], stored.type), align=1
        )

    return types.void(array, types.intp, lanes), emit


def _gathered(context: Any, builder: Any, array: Any, args: Any, element: ir.Type) -> Any:
    result = ir.VectorType(element, WIDTH)(ir.Undefined)
    for lane in map(_INDEX, range(WIDTH)):
        index = builder.zext(builder.extract_element(args[1], lane), ir.IntType(64))
        address = _address(context, builder, array, args[0], index, element)
        result = builder.insert_element(result, builder.load(address, align=1), lane)
    return result


@intrinsic
def gather(_typing: Any, array: Any, at: Any) -> Any:
    """The 32 bits at each of eight flat indices: two neighbours, in a 16-bit array."""
    lanes = _lanes_of(array.dtype)
    return lanes(array, INTS), lambda context, builder, _, args: _gathered(
        context, builder, array, args, lanes.vector.element
    )


@intrinsic
def gather_pairs(_typing: Any, array: Any, at: Any) -> Any:
    """The int32 at each of eight flat indices, and the one after, in half the loads."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = _gathered(context, builder, array, args, ir.IntType(64))
        both = builder.bitcast(pairs, ir.VectorType(_INDEX, 2 * WIDTH))
        orders = (INTS.vector(list(range(first, 2 * WIDTH, 2))) for first in (0, 1))
        halves = [builder.shuffle_vector(both, both, order) for order in orders]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(INTS, 2)(array, INTS), emit
