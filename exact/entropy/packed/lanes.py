"""Vector instructions for kernels: `Lanes` holds one 32-bit float for each of eight attributes.

The loops that need them are too short for LLVM to vectorize by itself. It lowers these to whatever
the processor has. `Lanes` take +, - and * with each other, and with a number on the right.
"""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from gapless.core.data import Words
from gapless.core.vectors import VectorType
from gapless.exact.entropy.packed.policy import LANES

Singles: TypeAlias = NDArray[np.float32]

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_WORDS = ir.VectorType(ir.IntType(64), LANES)
_COUNTS = ir.VectorType(ir.IntType(32), LANES)


_lanes = VectorType("AttributeLanes", _FLOATS)


def _repeated(builder: Any, value: Any) -> Any:
    vector = ir.VectorType(value.type, LANES)(ir.Undefined)
    first = builder.insert_element(vector, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, vector, _COUNTS(None))


def _as_lanes(context: Any, builder: Any, value: Any, its_type: Any) -> Any:
    if its_type == _lanes:
        return value
    return _repeated(builder, context.cast(builder, value, its_type, numba.float32))


def _address(context: Any, builder: Any, its_type: Any, array: Any, *indices: Any) -> Any:
    array = context.make_array(its_type)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, its_type, array, indices)


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    """Call one of LLVM's functions, which returns the type of its first argument."""
    shape = ir.FunctionType(arguments[0].type, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), arguments)


def _lane_by_lane(instruction: Callable[[Any, Any, Any], Any], result: Any = _lanes) -> Any:
    def typed(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(arguments, signature.args, strict=True)
            return instruction(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))

        return result(left, right), generate

    return intrinsic(typed)


def _define(symbol: Callable[[Any, Any], Any], instruction: Callable[[Any, Any, Any], Any]) -> None:
    apply = _lane_by_lane(instruction)

    def chosen(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures.
        return (lambda left, right: apply(left, right)) if left == _lanes else None

    overload(symbol, inline="always")(chosen)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _at_most(builder: Any, left: Any, right: Any) -> Any:
    flags = builder.bitcast(builder.fcmp_ordered("<=", left, right), ir.IntType(LANES))
    return builder.zext(flags, ir.IntType(64))


Lanes: TypeAlias = Any

if TYPE_CHECKING:

    def splat(number: float | np.float32) -> Lanes: ...
    def load(row: Singles, lane: int) -> Lanes: ...
    def store(row: Singles, lane: int, values: Lanes) -> None: ...
    def larger(left: Lanes, right: Lanes) -> Lanes: ...
    def at_most(left: Lanes, right: Lanes) -> np.uint64: ...
    def overlaps(bits: Words, mask: Words, start: int, stop: int, lane: int) -> Lanes: ...
    def extract_bits(word: np.uint64, mask: np.uint64) -> np.uint64: ...

else:
    larger = _lane_by_lane(_larger)
    # Bit i is set if lane i of the left is at most that of the right.
    at_most = _lane_by_lane(_at_most, numba.uint64)

    @intrinsic
    def splat(_, number):
        """The number in every lane."""

        def generate(context, builder, signature, arguments):
            return _as_lanes(context, builder, arguments[0], number)

        return _lanes(number), generate

    @intrinsic
    def load(_, row, lane):
        """`row[lane:lane + LANES]`."""

        def generate(context, builder, signature, arguments):
            address = _address(context, builder, row, *arguments)
            return builder.load(builder.bitcast(address, _FLOATS.as_pointer()), align=4)

        return _lanes(row, numba.intp), generate

    @intrinsic
    def store(_, row, lane, values):
        """Set `row[lane:lane + LANES]`."""

        def generate(context, builder, signature, arguments):
            address = _address(context, builder, row, *arguments[:2])
            builder.store(arguments[2], builder.bitcast(address, _FLOATS.as_pointer()), align=4)

        return numba.void(row, numba.intp, _lanes), generate

    @intrinsic
    def overlaps(_, bits, mask, start, stop, lane):
        """The set bits of `bits[start:stop, lane:lane + LANES]` within `mask[start:stop]`."""

        def generate(context, builder, signature, arguments):
            columns, masks, first, last, place = arguments
            total = cgutils.alloca_once_value(builder, _WORDS(None))
            with cgutils.for_range(builder, last, start=first) as loop:
                address = _address(context, builder, bits, columns, loop.index, place)
                words = builder.load(builder.bitcast(address, _WORDS.as_pointer()), align=8)
                wanted = builder.load(_address(context, builder, mask, masks, loop.index))
                both = builder.and_(words, _repeated(builder, wanted))
                counts = _call(builder, f"llvm.ctpop.v{LANES}i64", both)
                builder.store(builder.add(builder.load(total), counts), total)
            return builder.sitofp(builder.trunc(builder.load(total), _COUNTS), _FLOATS)

        return _lanes(bits, mask, numba.intp, numba.intp, numba.intp), generate

    @intrinsic
    def extract_bits(_, word, mask):
        """The bits of `word` that `mask` selects, moved together at the low end."""

        def generate(context, builder, signature, arguments):
            if "+bmi2" in context.codegen().magic_tuple()[2]:
                return _call(builder, "llvm.x86.bmi.pext.64", *arguments)
            return context.compile_internal(builder, _extract_by_shifts, signature, arguments)

        return numba.uint64(numba.uint64, numba.uint64), generate


def _extract_by_shifts(word: np.uint64, mask: np.uint64) -> np.uint64:
    """Each bit moves down by the gaps below it: in round r, by that number's binary digit r.

    All but the last line of a round depend on the mask alone, and so leave a loop over words.
    """
    word, gaps = word & mask, ~mask << np.uint64(1)
    for digit in range(6):
        is_odd, distance = gaps, np.uint64(1 << digit)
        for doubling in range(6):
            is_odd ^= is_odd << np.uint64(1 << doubling)
        moving, gaps = is_odd & mask, gaps & ~is_odd
        mask = mask & ~moving | moving >> distance
        word = word & ~moving | (word & moving) >> distance
    return word
