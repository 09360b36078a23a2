"""Sets of variables as machine integers of any width. Importing this module loads Numba.

In compiled code a set takes `&`, `|`, `^`, `~`, `==` and a truth value, and lives in registers.
An array of sets is an array of records, whose size fixes the width when a function compiles.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic, models, overload, register_model

Set = Any
Sets = Any  # an array of them
WORD = ir.IntType(64)
GOLDEN = 0x9E3779B97F4A7C15  # 2⁶⁴ over the golden ratio, which spreads a product's high bits


class Bits(numba.types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Bits({width})")


@register_model(Bits)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Bits) -> None:
        super().__init__(manager, kind, ir.IntType(kind.width))


def _element(sets: Any) -> Bits:
    return Bits(8 * sets.dtype.size)


def _address(context: Any, builder: Any, kind: Any, sets: Any, place: Any) -> Any:
    start = context.make_array(kind)(context, builder, sets).data
    wide = ir.IntType(_element(kind).width)
    return builder.gep(builder.bitcast(start, wide.as_pointer()), [place])


def _resized(builder: Any, value: Any, kind: Any) -> Any:
    return (builder.zext if kind.width > value.type.width else builder.trunc)(value, kind)


@intrinsic
def get(_: Any, sets: Any, place: Any) -> Any:
    """sets[place]"""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, sets, *values), align=8)

    return _element(sets)(sets, numba.int64), emit


@intrinsic
def put(_: Any, sets: Any, place: Any, value: Any) -> Any:
    """sets[place] = value"""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, sets, *values[:2]), align=8)

    return numba.void(sets, numba.int64, value), emit


@intrinsic
def only(_: Any, like: Any, variable: Any) -> Any:
    """The set of one variable, as wide as another set."""

    def emit(_context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.shl(values[0].type(1), _resized(builder, values[1], values[0].type))

    return like(like, numba.int64), emit


@intrinsic
def below(_: Any, like: Any, variable: Any) -> Any:
    """The set of the variables up to this one, and with it."""

    def emit(_context: Any, builder: Any, _: Any, values: Any) -> Any:
        wide = values[0].type
        return builder.sub(builder.shl(wide(2), _resized(builder, values[1], wide)), wide(1))

    return like(like, numba.int64), emit


@intrinsic
def first(_: Any, members: Any) -> Any:
    """The first variable of a set that is not empty."""

    def emit(_context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _resized(builder, builder.cttz(*values, ir.IntType(1)(1)), WORD)

    return numba.int64(members), emit


@intrinsic
def rest(_: Any, members: Any) -> Any:
    """A set without its first variable."""

    def emit(_context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.and_(values[0], builder.sub(values[0], values[0].type(1)))

    return members(members), emit


@intrinsic
def size(_: Any, members: Any) -> Any:
    def emit(_context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _resized(builder, builder.ctpop(*values), WORD)

    return numba.int64(members), emit


@intrinsic
def digest(_: Any, members: Any) -> Any:
    """A hash of 32 bits."""

    def emit(_context: Any, builder: Any, _: Any, values: Any) -> Any:
        mixed = WORD(0)
        for shift in [*range(0, members.width, 64), None]:
            if shift is not None:
                word = builder.lshr(values[0], values[0].type(shift))
                mixed = builder.xor(mixed, _resized(builder, word, WORD))
            mixed = builder.mul(builder.xor(mixed, builder.lshr(mixed, WORD(32))), WORD(GOLDEN))
        return builder.lshr(mixed, WORD(32))

    return numba.int64(members), emit


def _define(operation: Callable[..., Any], emit: Callable[..., Any], result: Any = None) -> None:
    """Give sets one of Python's operators. Its result is a set, unless stated."""

    def lower(_context: Any, builder: Any, _: Any, values: Any) -> Any:
        return emit(builder, *values)

    one = intrinsic(lambda _, a: ((result or a)(a), lower))
    two = intrinsic(lambda _, a, b: ((result or a)(a, b), lower))
    ways = {1: lambda a: one(a), 2: lambda a, b: two(a, b)}

    @overload(operation, strict=False)
    def _(*kinds: Any) -> Any:
        return ways[len(kinds)] if all(isinstance(kind, Bits) for kind in kinds) else None


for _plain, _in_place, _name in [
    (operator.and_, operator.iand, "and_"),
    (operator.or_, operator.ior, "or_"),
    (operator.xor, operator.ixor, "xor"),
]:
    _define(_plain, getattr(ir.IRBuilder, _name))
    _define(_in_place, getattr(ir.IRBuilder, _name))
_define(operator.invert, ir.IRBuilder.not_)
_define(operator.eq, lambda builder, a, b: builder.icmp_unsigned("==", a, b), numba.boolean)
_define(bool, lambda builder, a: builder.icmp_unsigned("!=", a, a.type(0)), numba.boolean)
