"""A set of 512 bits for kernels, which stays in the CPU's registers.

It has a bit for each example. Of 256 pairs, the first examples are in one half and their partners
in the other. Sets combine with `&`, `|` and `~`.
"""

import operator
from typing import TYPE_CHECKING

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from gapless.core.data import Words
from gapless.core.vectors import VectorType, define_operator

WORDS = 8
BITS = 64 * WORDS
PAIRS = BITS // 2

_VECTOR = ir.VectorType(ir.IntType(64), WORDS)


def empty_sets(rows: int) -> Words:
    """Placed so that no row straddles cache lines."""
    memory = np.zeros((rows + 1) * WORDS, np.uint64)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + rows * WORDS].reshape(rows, WORDS)


if TYPE_CHECKING:

    def empty() -> Words: ...
    def load(array: Words, row: int) -> Words: ...
    def store(array: Words, row: int, bits: Words) -> None: ...
    def partners(bits: Words) -> Words: ...
    def some(bits: Words) -> bool: ...
    def count(bits: Words) -> int: ...

else:
    _bits = VectorType("Bits", _VECTOR)

    define_operator(operator.and_, _bits, "and_")
    define_operator(operator.iand, _bits, "and_")
    define_operator(operator.or_, _bits, "or_")
    define_operator(operator.ior, _bits, "or_")

    @type_callable(operator.invert)
    def _complement_type(_):
        return lambda bits: _bits if bits == _bits else None

    @lower_builtin(operator.invert, _bits)
    def _complement(context, builder, signature, arguments):
        return builder.not_(arguments[0])

    def _address(context, builder, signature, arguments):
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        return builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [arguments[1]])

    def _call(builder, name, result, vector):
        signature = ir.FunctionType(result, [_VECTOR])
        function = cgutils.get_or_insert_function(builder.module, signature, f"{name}.v{WORDS}i64")
        return builder.call(function, [vector])

    @intrinsic
    def empty(_):
        return _bits(), lambda *_: _VECTOR(None)

    @intrinsic
    def load(_, array, row):
        """`array[row]`, of a contiguous array with `WORDS` columns."""

        def generate(context, builder, signature, arguments):
            return builder.load(_address(context, builder, signature, arguments), align=8)

        return _bits(array, numba.intp), generate

    @intrinsic
    def store(_, array, row, bits):
        """`array[row] = bits`."""

        def generate(context, builder, signature, arguments):
            builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

        return numba.void(array, numba.intp, _bits), generate

    @intrinsic
    def partners(_, bits):
        """The examples whose partners are in the set."""

        def generate(context, builder, signature, arguments):
            turned = [(word + WORDS // 2) % WORDS for word in range(WORDS)]
            order = ir.Constant(ir.VectorType(ir.IntType(32), WORDS), turned)
            return builder.shuffle_vector(arguments[0], arguments[0], order)

        return _bits(_bits), generate

    @intrinsic
    def some(_, bits):
        """Whether the set has a member."""

        def generate(context, builder, signature, arguments):
            word = _call(builder, "llvm.vector.reduce.or", _VECTOR.element, arguments[0])
            return builder.icmp_unsigned("!=", word, word.type(0))

        return numba.boolean(_bits), generate

    @intrinsic
    def count(_, bits):
        """The number of members."""

        def generate(context, builder, signature, arguments):
            counts = _call(builder, "llvm.ctpop", _VECTOR, arguments[0])
            return _call(builder, "llvm.vector.reduce.add", _VECTOR.element, counts)

        return numba.int64(_bits), generate
