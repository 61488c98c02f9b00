"""Kernels that allocate nothing, and so can do without numba's reference counts.

The searches hand dozens of arrays from one kernel to the next, millions of times a second.
Counting the references to them would take longer than the work.
"""

from typing import cast

import numba

from gapless.problems.compiled import Function


def lean_kernel(function: Function) -> Function:
    """Like `kernel`. Called from another kernel, it is merged into it and costs no call."""
    options = {"cache": True, "nogil": True, "error_model": "numpy"}
    return cast(Function, numba.njit(**options, _nrt=False, forceinline=True)(function))
