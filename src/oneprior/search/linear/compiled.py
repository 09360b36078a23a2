"""The kernel as machine code. Importing this module loads Numba."""

import inspect
from collections.abc import Callable, Sequence
from types import FunctionType, SimpleNamespace
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, overload

from oneprior.numerics.jit import OPTIONS, jit
from oneprior.search.linear import kernel, lanes


@intrinsic
def _count_ones(_: Any, bits: Any) -> Any:
    return bits(bits), lambda _context, builder, _signature, values: builder.ctpop(*values)


@intrinsic
def _to_bits(_: Any, value: Any) -> Any:
    return numba.int64(numba.float64), _reinterpret


@intrinsic
def _from_bits(_: Any, bits: Any) -> Any:
    return numba.float64(numba.int64), _reinterpret


def _reinterpret(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(*values, context.get_value_type(signature.return_type))


@intrinsic
def _polynomial(_: Any, coefficients: Any, row: Any, x: Any) -> Any:
    """Lanes read different rows, so the vector runs along the row, which is folded in halves."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def take(vector: Any, places: Sequence[int]) -> Any:
            order = ir.VectorType(ir.IntType(32), len(places))(list(places))
            return builder.shuffle_vector(vector, vector, order)

        table, row, x = values
        size, fused = lanes.DEGREE + 1, ["contract"]
        wide = ir.VectorType(x.type, size)
        data = context.make_array(signature.args[0])(context, builder, table).data
        start = builder.gep(data, [builder.mul(row, row.type(size))])
        terms = builder.load(builder.bitcast(start, wide.as_pointer()), align=8)
        powers = [x]
        while 2 ** len(powers) < size:
            powers.append(builder.fmul(powers[-1], powers[-1]))
        for power in reversed(powers):
            size //= 2
            power = take(builder.insert_element(wide(None), power, row.type(0)), [0] * size)
            high = builder.fmul(take(terms, range(size)), power, flags=fused)
            terms = builder.fadd(high, take(terms, range(size, 2 * size)), flags=fused)
        return builder.extract_element(terms, row.type(0))

    return x(coefficients, row, x), emit


# Unsigned indices spare the test for negative ones, which would stop vectorisation.
SCALAR: dict[Callable[..., Any], Callable[..., Any]] = {
    lanes.span: lambda start, stop: range(np.uint64(start), np.uint64(stop)),
    lanes.shifted: lambda lane, by: lane + np.uint64(by),
    lanes.pick: lambda condition, yes, no: yes if condition else no,
    lanes.as_index: lambda value: np.uint64(value),
    lanes.as_bits: lambda value: _to_bits(value),
    lanes.as_float: lambda bits: _from_bits(bits),
    lanes.ones_in: lambda bits: _count_ones(bits),
    lanes.polynomial: lambda coefficients, row, x: _polynomial(coefficients, row, x),
    lanes.highest: lambda so_far, value: max(so_far, value),
    lanes.total: lambda so_far, value: so_far + value,
}


def _register(operation: Callable[..., Any], scalar: Callable[..., Any]) -> None:
    # Only the running sum may be reordered: the kernel's rounding tricks would not survive it.
    options = {**OPTIONS, "fastmath": {"reassoc"}} if operation is lanes.total else OPTIONS
    overload(operation, jit_options=options, strict=False)(lambda *_: scalar)


def _compile(function: Callable[..., Any], namespace: dict[str, Any]) -> Any:
    """The function compiled, with its calls going to the compiled functions in the namespace."""
    return jit(FunctionType(function.__code__, namespace, function.__name__))


def _compile_kernel() -> SimpleNamespace:
    for operation, scalar in SCALAR.items():
        _register(operation, scalar)
    namespace = dict(vars(kernel))
    for name, function in inspect.getmembers(kernel, inspect.isfunction):
        if function.__module__ == kernel.__name__:
            namespace[name] = _compile(function, namespace)
    return SimpleNamespace(**namespace)


KERNEL = _compile_kernel()
