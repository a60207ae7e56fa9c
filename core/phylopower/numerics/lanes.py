"""Sixteen doubles that compiled code treats as one number.

Likelihoods are evaluated at sixteen parameter values at once. As a type of its own, that is vector
arithmetic by construction, whatever numba's loop vectoriser would decide. LLVM splits each
operation over the registers that the processor has.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from phylopower.numerics.arrays import Floats
from phylopower.numerics.kernels import inline_kernel

WIDTH = 16

Lanes = Any  # exists only in compiled code

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023


def aligned(*shape: int, zeroed: bool = True) -> Floats:
    """An array with a last axis of lanes that starts on a cache line."""
    memory = (np.zeros if zeroed else np.empty)(math.prod(shape) * WIDTH + 8)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + memory.size - 8].reshape(*shape, WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))


def _widened(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """The arguments as vectors, a plain number filling every lane."""
    first = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None)
    vectors = []
    for kind, value in zip(kinds, values, strict=True):
        if kind != _LANES:
            number = context.cast(builder, value, kind, types.float64)
            single = builder.insert_element(_DOUBLES(None), number, ir.IntType(32)(0))
            value = builder.shuffle_vector(single, single, first)
        vectors.append(value)
    return vectors


def _define_operator(symbols: tuple[Any, Any], instruction: str) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return _LANES if _LANES in (left, right) else None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _widened(context, builder, signature.args, values)
        return getattr(builder, instruction)(*operands)

    for symbol in symbols:
        type_callable(symbol)(lambda context: result_type)
        for kinds in (_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES):
            lower_builtin(symbol, *kinds)(emit)


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv, operator.itruediv), "fdiv")


def _lanewise(kinds: tuple[Any, ...], emit: Callable[..., Any]) -> tuple[Any, Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_widened(context, builder, signature.args, values))

    return _LANES(*kinds), generate


def _call(name: str, builder: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
    return builder.call(function, operands)


def _address(context: Any, builder: Any, kinds: Any, values: Any, lanes: bool = True) -> Any:
    indices = cgutils.unpack_tuple(builder, values[1], len(kinds[1]))
    indices = [
        context.cast(builder, index, kind, types.intp)
        for index, kind in zip(indices, kinds[1], strict=True)
    ]
    indices += [context.get_constant(types.intp, 0)] * lanes
    array = context.make_array(kinds[0])(context, builder, values[0])
    shape, strides = (cgutils.unpack_tuple(builder, each) for each in (array.shape, array.strides))
    if lanes:  # a known width turns neighbouring addresses into constant offsets
        shape[-1] = context.get_constant(types.intp, WIDTH)
    first = cgutils.get_item_pointer2(
        context, builder, array.data, shape, strides, kinds[0].layout, indices
    )
    return builder.bitcast(first, _DOUBLES.as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """`array[*index, :]`, where the last axis holds the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values), align=8)

    return _LANES(array, index), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring `array[*index]` into the cache. The index may lie outside the array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature.args, values, lanes=False)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])  # to read, keep close, data
        return context.get_dummy_value()

    return types.void(array, index), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, x: Any) -> Any:
    """`array[*index, :] = x`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (vector,) = _widened(context, builder, signature.args[2:], values[2:])
        builder.store(vector, _address(context, builder, signature.args, values), align=8)

    return types.void(array, index, x), generate


@intrinsic
def fill(typing: Any, x: Any) -> Any:
    return _lanewise((x,), lambda builder, x: x)


@intrinsic
def sqrt(typing: Any, x: Any) -> Any:
    return _lanewise((x,), partial(_call, "sqrt"))


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c, in one instruction where the processor has it."""
    return _lanewise((a, b, c), partial(_call, "fmuladd"))


@intrinsic
def _nearest_integer(typing: Any, x: Any) -> Any:
    return _lanewise((x,), partial(_call, "rint"))


@intrinsic
def if_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` where a < b, and `otherwise` elsewhere, which includes NaN."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _lanewise((a, b, then, otherwise), emit)


@intrinsic
def _power_of_two(typing: Any, exponent: Any) -> Any:
    def emit(builder: Any, exponent: Any) -> Any:
        # Adding 2^52 leaves an integer in the lowest bits.
        biased = builder.fadd(exponent, _DOUBLES([2.0**_MANTISSA_BITS + _EXPONENT_BIAS] * WIDTH))
        bits = builder.shl(builder.bitcast(biased, _INTEGERS), _INTEGERS([_MANTISSA_BITS] * WIDTH))
        return builder.bitcast(bits, _DOUBLES)

    return _lanewise((exponent,), emit)


@intrinsic
def _biased_exponent(typing: Any, x: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        bits = builder.lshr(builder.bitcast(x, _INTEGERS), _INTEGERS([_MANTISSA_BITS] * WIDTH))
        return builder.sitofp(builder.trunc(bits, ir.VectorType(ir.IntType(32), WIDTH)), _DOUBLES)

    return _lanewise((x,), emit)


@inline_kernel
def clamp(x: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """NaN becomes `low`."""
    x = if_less(low, x, x, low)
    return if_less(x, high, x, high)


_LN2 = math.log(2)
_LN2_HEAD, _LN2_TAIL = 0.6931471803691238, 1.9082149292705877e-10
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(14, 0, -1))
_LOG_SERIES = tuple(2 / power for power in range(23, 0, -2))
# Below this exp gives 0, so that products of a few never turn denormal, which is slow.
_NEGLIGIBLE = -230.0


@inline_kernel
def _polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    """Highest power first, and an even number of them. Two interleaved chains halve the wait."""
    square, odd, even = x * x, fill(coefficients[0]), fill(coefficients[1])
    for index in range(2, len(coefficients), 2):
        odd = multiply_add(odd, square, coefficients[index])
        even = multiply_add(even, square, coefficients[index + 1])
    return multiply_add(odd, x, even)


@inline_kernel
def _split_exp(x: Lanes) -> tuple[Lanes, Lanes]:
    """(a, b) with exp(x) = a (1 + b), where a is a power of two."""
    bounded = clamp(x, _NEGLIGIBLE, 700.0)
    exponent = _nearest_integer(bounded * (1 / _LN2))
    rest = bounded - exponent * _LN2_HEAD - exponent * _LN2_TAIL
    power = if_less(x, _NEGLIGIBLE, 0.0, _power_of_two(exponent))
    return power, rest * _polynomial(_EXP_SERIES, rest)


@inline_kernel
def exp(x: Lanes) -> Lanes:
    power, rest = _split_exp(x)
    return power + power * rest


@inline_kernel
def decay(x: Lanes) -> tuple[Lanes, Lanes]:
    """(exp(-x), 1 - exp(-x)), each accurate however small it is."""
    power, rest = _split_exp(0.0 - x)
    return power + power * rest, 1.0 - power - power * rest


@inline_kernel
def exprel(x: Lanes) -> Lanes:
    """(exp(x) - 1) / x, accurate through 0."""
    power, rest = _split_exp(x)
    return if_less(x * x, 1e-60, 1.0, (power - 1.0 + power * rest) / x)


@inline_kernel
def normaliser(x: Lanes) -> tuple[Lanes, Lanes]:
    """(2^-e, e), where the first brings a positive x into [1, 2) without any rounding."""
    exponent = _biased_exponent(x) - _EXPONENT_BIAS
    return _power_of_two(0.0 - exponent), exponent


@inline_kernel
def log(x: Lanes) -> Lanes:
    """NaN outside 1e-300 to 1e300."""
    scale, exponent = normaliser(x * math.sqrt(2))
    mantissa = x * scale
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    value = exponent * _LN2 + ratio * _polynomial(_LOG_SERIES, ratio * ratio)
    return if_less(1e-300, x, if_less(x, 1e300, value, math.nan), math.nan)
