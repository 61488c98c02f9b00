"""A vector of 64 floats for kernels, one lane an example, that stays in the CPU's registers.

numba's own vectorizer writes every partial sum to memory and never reorders a sum of floats.
Lanes add, multiply and divide with each other; `spread` makes them from a number.
"""

import operator
from typing import TYPE_CHECKING, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from gapless.core.vectors import VectorType, define_operator

LANES = 64
Singles: TypeAlias = NDArray[np.float32]

_CACHE_LINE = 64
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def lane_array(examples: int, rows: int) -> Singles:
    """Zeros of shape (blocks, rows, LANES), placed so that no load straddles cache lines."""
    blocks = -(-examples // LANES)
    size = blocks * rows * LANES
    memory = np.zeros(size + _CACHE_LINE, dtype=np.float32)
    start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[start : start + size].reshape(blocks, rows, LANES)


if TYPE_CHECKING:

    def load(array: Singles, block: int, row: int) -> Singles: ...
    def store(array: Singles, block: int, row: int, lanes: Singles) -> None: ...
    def spread(number: float) -> Singles: ...
    def total(lanes: Singles) -> float: ...

else:
    _lanes = VectorType("ExampleLanes", _VECTOR)

    define_operator(operator.add, _lanes, "fadd", flags=["contract"])
    define_operator(operator.iadd, _lanes, "fadd", flags=["contract"])
    define_operator(operator.mul, _lanes, "fmul", flags=["contract"])
    define_operator(operator.truediv, _lanes, "fdiv", flags=["contract"])

    def _address(context, builder, signature, arguments):
        array_type = signature.args[0]
        array = context.make_array(array_type)(context, builder, arguments[0])
        index = [*arguments[1:3], context.get_constant(numba.intp, 0)]
        first = cgutils.get_item_pointer(context, builder, array_type, array, index)
        return builder.bitcast(first, _VECTOR.as_pointer())

    def _pick(builder, vector, lanes):
        mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
        return builder.shuffle_vector(vector, vector, mask)

    @intrinsic
    def load(_, array, block, row):
        """`array[block, row]`."""

        def generate(context, builder, signature, arguments):
            return builder.load(_address(context, builder, signature, arguments), align=4)

        return _lanes(array, numba.intp, numba.intp), generate

    @intrinsic
    def store(_, array, block, row, lanes):
        """`array[block, row] = lanes`."""

        def generate(context, builder, signature, arguments):
            builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

        return numba.void(array, numba.intp, numba.intp, _lanes), generate

    @intrinsic
    def spread(_, number):
        """The same number in every lane."""

        def generate(context, builder, signature, arguments):
            first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
            return _pick(builder, first, [0] * LANES)

        return _lanes(numba.float32), generate

    @intrinsic
    def total(_, lanes):
        """The sum of the lanes, by adding halves."""

        def generate(context, builder, signature, arguments):
            vector = arguments[0]
            while half := vector.type.count // 2:
                low, high = range(half), range(half, 2 * half)
                vector = builder.fadd(_pick(builder, vector, low), _pick(builder, vector, high))
            return builder.extract_element(vector, ir.IntType(32)(0))

        return numba.float32(_lanes), generate
