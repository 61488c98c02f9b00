"""How kernels are compiled, and the machine instructions that numba does not expose."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numba
import numpy as np
import numpy.ma  # numba would import it at the first call, as part of a solver's time
from numba.core import event
from numba.extending import intrinsic

from gapless.core.data import Ints
from gapless.core.kernel_cache import KernelCache, mark_with_dependencies
from gapless.core.kernel_linking import Kernel
from gapless.core.stopwatch import COMPILING, LOADING, Stopwatch

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiled(function: Function, **options: bool) -> Function:
    mark_with_dependencies(function)
    usual = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = Kernel(function, targetoptions=usual | options)
    with suppress(RuntimeError):  # No folder is writable, as in some containers.
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile on first use, once per machine. It frees the GIL, so the clock keeps running."""
    return _compiled(function)


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so can do without numba's reference counts.

    A search hands dozens of arrays from one kernel to the next, millions of times a second, and
    counting references would take longer than the work. A calling kernel merges it in.
    """
    return _compiled(function, _nrt=False, forceinline=True)


def inlined(function: Function) -> Function:
    """A small piece of a kernel's inner loop, which is compiled into its callers."""
    mark_with_dependencies(function)
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


class _Timer(event.Listener):  # type: ignore[misc]
    def __init__(self, stopwatch: Stopwatch) -> None:
        self.stopwatch = stopwatch

    def on_start(self, _: object) -> None:
        self.stopwatch.start()

    def on_end(self, _: object) -> None:
        self.stopwatch.stop()


event.register("numba:compile", _Timer(COMPILING))
event.register("numba:compiler_lock", _Timer(LOADING))


if TYPE_CHECKING:

    def popcount(word: int | np.integer[Any]) -> int: ...
    def lowest_bit(word: int | np.integer[Any]) -> int: ...
    def _read_afresh(cell: Ints) -> int: ...

else:

    @intrinsic
    def popcount(_, word):
        """The number of set bits in a 64-bit word."""

        def generate(context, builder, signature, arguments):
            return builder.ctpop(arguments[0])

        return numba.int64(numba.uint64), generate

    @intrinsic
    def lowest_bit(_, word):
        """The index of the lowest set bit in a 64-bit word, or 64 for zero."""

        def generate(context, builder, signature, arguments):
            return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

        return numba.int64(numba.uint64), generate

    @intrinsic
    def _read_afresh(_, cell):
        """An atomic load, which the compiler may not hoist out of a loop as it does plain ones."""

        def generate(context, builder, signature, arguments):
            array = context.make_array(signature.args[0])(context, builder, arguments[0])
            return builder.load_atomic(array.data, "monotonic", 8)

        return numba.int64(cell), generate


@inlined
def should_stop(flag: Ints) -> bool:
    """Poll a budget's `flag` from a kernel. It costs one load."""
    polls_left = _read_afresh(flag)
    if polls_left > 1:
        flag[0] = polls_left - 1
    return polls_left == 1
