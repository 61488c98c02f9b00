"""A vector of 16 small counts for kernels, which stays in one of the CPU's registers."""

import operator
from typing import TYPE_CHECKING, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from gapless.core.vectors import VectorType, define_operator

LENGTH = 16
Counts: TypeAlias = NDArray[np.int16]

_VECTOR = ir.VectorType(ir.IntType(16), LENGTH)

if TYPE_CHECKING:

    def counts_at(array: Counts, column: int, value: int, row: int) -> Counts: ...
    def larger(first: Counts, second: Counts) -> Counts: ...
    def total(counts: Counts) -> int: ...

else:
    _counts = VectorType("Counts", _VECTOR)

    define_operator(operator.add, _counts, "add")

    @intrinsic
    def counts_at(_, array, column, value, row):
        """`array[column, value, row : row + LENGTH]`."""

        def generate(context, builder, signature, arguments):
            array_type = signature.args[0]
            array = context.make_array(array_type)(context, builder, arguments[0])
            first = cgutils.get_item_pointer(context, builder, array_type, array, arguments[1:])
            return builder.load(builder.bitcast(first, _VECTOR.as_pointer()), align=2)

        return _counts(array, numba.intp, numba.intp, numba.intp), generate

    @intrinsic
    def larger(_, first, second):
        def generate(context, builder, signature, arguments):
            return builder.select(builder.icmp_signed(">", *arguments), *arguments)

        return _counts(_counts, _counts), generate

    @intrinsic
    def total(_, counts):
        """Their sum, which must fit in 16 bits."""

        def generate(context, builder, signature, arguments):
            name, its_type = (
                "llvm.vector.reduce.add.v16i16",
                ir.FunctionType(_VECTOR.element, [_VECTOR]),
            )
            function = cgutils.get_or_insert_function(builder.module, its_type, name)
            return builder.call(function, arguments)

        return numba.int16(_counts), generate
