"""Sets of variables as the long integers of `numerics.registers`. Importing this loads Numba."""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

Set = Any
Sets = Any  # an array of them
WORD = ir.IntType(64)
GOLDEN = 0x9E3779B97F4A7C15  # 2⁶⁴ over the golden ratio, which spreads a product's high bits


def _resized(builder: Any, value: Any, kind: Any) -> Any:
    return (builder.zext if kind.width > value.type.width else builder.trunc)(value, kind)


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
