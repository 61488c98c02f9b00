"""Types for kernels whose values are LLVM vectors, and so stay in the CPU's registers."""

from typing import Any

from numba.core import types
from numba.extending import lower_builtin, models, register_model, type_callable


class VectorType(types.Type):
    """`name` tells it from others, and `vector` is its LLVM type."""

    def __init__(self, name: str, vector: Any) -> None:
        super().__init__(name)
        self.vector = vector


register_model(VectorType)(
    lambda manager, its_type: models.PrimitiveModel(manager, its_type, its_type.vector)
)


def define_operator(operation: Any, its_type: Any, instruction: str, **options: Any) -> None:
    """Let an operator on two vectors be one of LLVM's instructions."""

    def result_type(_: Any) -> Any:
        return lambda first, second: its_type if first == second == its_type else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, **options)

    type_callable(operation)(result_type)
    lower_builtin(operation, its_type, its_type)(generate)
