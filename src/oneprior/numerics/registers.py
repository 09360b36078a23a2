"""Values that compiled code keeps in wide registers. Importing this module loads Numba.

An array of them is an array of records with one field. Whole numbers in that field make one long
integer, and floats make a vector. The record's size fixes the width when a function compiles.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic, models, overload, register_model


class Register(numba.types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"{type(self).__name__}({width})")


class Bits(Register):
    """It takes `&`, `|`, `^`, `~`, `==` and a truth value."""

    @property
    def machine(self) -> Any:
        return ir.IntType(self.width)


class Lanes(Register):
    """It takes `+`, `-`, `*`, `/` and `max`, lane by lane."""

    @property
    def machine(self) -> Any:
        return ir.VectorType(ir.DoubleType(), self.width // 64)


@register_model(Bits)
@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Bits | Lanes) -> None:
        super().__init__(manager, kind, kind.machine)


def _element(array: Any) -> Bits | Lanes:
    ((_, field),) = array.dtype.members
    return (Lanes if field.dtype == numba.float64 else Bits)(8 * array.dtype.size)


def _address(context: Any, builder: Any, kind: Any, array: Any, place: Any) -> Any:
    start = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(start, _element(kind).machine.as_pointer()), [place])


@intrinsic
def get(_: Any, array: Any, place: Any) -> Any:
    """array.flat[place]"""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=8)

    return _element(array)(array, numba.int64), emit


@intrinsic
def put(_: Any, array: Any, place: Any, value: Any) -> Any:
    """array.flat[place] = value"""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=8)

    return numba.void(array, numba.int64, value), emit


@intrinsic
def filled(_: Any, like: Any, number: Any) -> Any:
    """The number in each of as many lanes as another value has."""

    def emit(_context: Any, builder: Any, _: Any, values: Any) -> Any:
        blank, zero = like.machine(None), ir.IntType(32)(0)
        zeros = ir.VectorType(zero.type, like.machine.count)(None)
        return builder.shuffle_vector(builder.insert_element(blank, values[1], zero), blank, zeros)

    return like(like, numba.float64), emit


@intrinsic
def sqrt(_: Any, lanes: Any) -> Any:
    def emit(_context: Any, builder: Any, _: Any, values: Any) -> Any:
        kind = ir.FunctionType(lanes.machine, [lanes.machine])
        name = f"llvm.sqrt.v{lanes.machine.count}f64"
        return builder.call(builder.module.declare_intrinsic(name, fnty=kind), values)

    return lanes(lanes), emit


def _define(
    register: type, operations: list[Any], emit: Callable[..., Any], result: Any = None
) -> None:
    """Give a kind of register some of Python's operators. The result is another, unless stated."""

    def lower(_context: Any, builder: Any, _: Any, values: Any) -> Any:
        return emit(builder, *values)

    one = intrinsic(lambda _, a: ((result or a)(a), lower))
    two = intrinsic(lambda _, a, b: ((result or a)(a, b), lower))
    ways = {1: lambda a: one(a), 2: lambda a, b: two(a, b)}

    def choose(*kinds: Any) -> Any:
        return ways[len(kinds)] if all(isinstance(kind, register) for kind in kinds) else None

    for operation in operations:
        overload(operation, strict=False)(choose)


_define(Bits, [operator.and_, operator.iand], ir.IRBuilder.and_)
_define(Bits, [operator.or_, operator.ior], ir.IRBuilder.or_)
_define(Bits, [operator.xor, operator.ixor], ir.IRBuilder.xor)
_define(Bits, [operator.invert], ir.IRBuilder.not_)
_define(Bits, [operator.eq], lambda to, a, b: to.icmp_unsigned("==", a, b), numba.boolean)
_define(Bits, [bool], lambda to, a: to.icmp_unsigned("!=", a, a.type(0)), numba.boolean)
_define(Lanes, [operator.add, operator.iadd], ir.IRBuilder.fadd)
_define(Lanes, [operator.sub, operator.isub], ir.IRBuilder.fsub)
_define(Lanes, [operator.mul], ir.IRBuilder.fmul)
_define(Lanes, [operator.truediv], ir.IRBuilder.fdiv)
_define(Lanes, [max], lambda to, a, b: to.select(to.fcmp_ordered(">", a, b), a, b))
