"""A SIMD vector of sixteen float32 values for compiled code.

Numba vectorises only simple loops, and silently stops when one grows. `Vector` is an LLVM vector, so a kernel written
with it is vectorised on every processor: one register with AVX-512, two with AVX2, four with NEON.
Arithmetic, `<` and `>` are elementwise, and a scalar operand is broadcast.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from harness.kernels import helper

WIDTH = 16
LANE_INDICES = np.arange(WIDTH, dtype=np.float32)
Vector = Any  # Exists only inside compiled code.

_INT32 = ir.IntType(32)
_FLOAT_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INT_VECTOR = ir.VectorType(_INT32, WIDTH)
_MASK_VECTOR = ir.VectorType(ir.IntType(1), WIDTH)
# Allow fused multiply-add, but no other fast-math flag: absent atoms are NaN, which must propagate.
_FMA_FLAGS = ("contract",)


class _VectorType(types.Type):
    pass


_vector_type, _mask_type = _VectorType("Vector"), _VectorType("VectorMask")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, value_type: Any) -> None:
        super().__init__(manager, value_type, _FLOAT_VECTOR if value_type == _vector_type else _MASK_VECTOR)


def _to_vector(context: Any, builder: Any, value: Any, value_type: Any) -> Any:
    if isinstance(value_type, _VectorType):
        return value
    empty = ir.Constant(_FLOAT_VECTOR, ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, value_type, types.float32), _INT32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT32, WIDTH), None))


def _make_elementwise(result_type: Any, emit: Callable[..., Any]) -> Callable[..., Any]:
    """Build a typing function whose code generator calls `emit` with the operands broadcast to vectors."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = zip(arguments, signature.args, strict=True)
        return emit(builder, *(_to_vector(context, builder, value, value_type) for value, value_type in operands))

    return lambda *operand_types: (result_type(*operand_types), generate_code)


def _make_unary_intrinsic(emit: Callable[..., Any], result_type: Any = _vector_type) -> Any:
    type_call = _make_elementwise(result_type, emit)
    return intrinsic(lambda typing_context, value: type_call(value))


def _make_llvm_call(name: str) -> Callable[..., Any]:
    def emit_call(builder: Any, value: Any) -> Any:
        function_type = ir.FunctionType(_FLOAT_VECTOR, [_FLOAT_VECTOR])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.v{WIDTH}f32"), [value]
        )

    return emit_call


def _register_operators(operations: list[Any], emit: Callable[..., Any], result_type: Any = _vector_type) -> None:
    _, generate_code = _make_elementwise(result_type, emit)(_vector_type, _vector_type)
    for operation in operations:
        type_callable(operation)(
            lambda typing_context: lambda left, right: result_type if _vector_type in (left, right) else None
        )
        for operand_types in ((_VectorType, _VectorType), (_VectorType, types.Number), (types.Number, _VectorType)):
            lower_builtin(operation, *operand_types)(generate_code)


_register_operators([operator.add, operator.iadd], lambda builder, a, b: builder.fadd(a, b, flags=_FMA_FLAGS))
_register_operators([operator.sub, operator.isub], lambda builder, a, b: builder.fsub(a, b, flags=_FMA_FLAGS))
_register_operators([operator.mul, operator.imul], lambda builder, a, b: builder.fmul(a, b, flags=_FMA_FLAGS))
_register_operators([operator.truediv], lambda builder, a, b: builder.fdiv(a, b))
_register_operators([operator.lt], lambda builder, a, b: builder.fcmp_ordered("<", a, b), _mask_type)
_register_operators([operator.gt], lambda builder, a, b: builder.fcmp_ordered(">", a, b), _mask_type)

broadcast = _make_unary_intrinsic(lambda builder, value: value)
sqrt = _make_unary_intrinsic(_make_llvm_call("sqrt"))
absolute = _make_unary_intrinsic(_make_llvm_call("fabs"))


def _emit_bitmask(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))


def _emit_sum(builder: Any, value: Any) -> Any:
    function_type = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _FLOAT_VECTOR])
    function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.vector.reduce.fadd.v{WIDTH}f32")
    return builder.call(function, [ir.FloatType()(0), value], fastmath=("reassoc",))


to_bitmask = _make_unary_intrinsic(_emit_bitmask, types.int64)
reduce_any = _make_unary_intrinsic(
    lambda builder, mask: builder.icmp_unsigned("!=", _emit_bitmask(builder, mask), ir.IntType(64)(0)), types.boolean
)
reduce_sum = _make_unary_intrinsic(_emit_sum, types.float32)
_type_select = _make_elementwise(
    _vector_type, lambda builder, mask, if_true, if_false: builder.select(mask, if_true, if_false)
)


@intrinsic
def where(typing_context: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    """Select `if_true` in the lanes where `mask` is true, and `if_false` in the others."""
    return _type_select(mask, if_true, if_false)


def _emit_increment(builder: Any, counter: Any, mask: Any) -> Any:
    return builder.bitcast(
        builder.sub(builder.bitcast(counter, _INT_VECTOR), builder.sext(mask, _INT_VECTOR)), _FLOAT_VECTOR
    )


_type_increment = _make_elementwise(_vector_type, _emit_increment)
read_counter = _make_unary_intrinsic(
    lambda builder, counter: builder.sitofp(builder.bitcast(counter, _INT_VECTOR), _FLOAT_VECTOR)
)


@intrinsic
def increment_counter(typing_context: Any, counter: Any, mask: Any) -> Any:
    """Add 1 to `counter` where `mask` is true, in one instruction.

    Initialise a counter with `broadcast(0)`, and read it with `read_counter`.
    """
    return _type_increment(counter, mask)


@helper
def allocate_aligned(count: int) -> np.ndarray:
    """Allocate (count, WIDTH) uninitialised floats. Aligning each row to a cache line halves load and store time."""
    buffer = np.empty((count + 1) * WIDTH, np.float32)
    start = -np.int64(buffer.ctypes.data // 4) % WIDTH
    return buffer[start : start + count * WIDTH].reshape(count, WIDTH)


@helper
def allocate_zeros(count: int) -> np.ndarray:
    """Allocate (count, WIDTH) zeros, aligned as by `allocate_aligned`."""
    rows = allocate_aligned(count)
    for row in range(count):
        store(rows, row, broadcast(0))
    return rows


def _emit_row_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [builder.mul(row, row.type(WIDTH))]), _FLOAT_VECTOR.as_pointer())


def _is_contiguous_float32(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


@intrinsic
def load(typing_context: Any, array: Any, row: Any) -> Any:
    """Load a row of a contiguous float32 array, viewed as (rows, WIDTH). Bounds are not checked."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_emit_row_address(context, builder, signature, arguments), align=4, typ=_FLOAT_VECTOR)

    return (_vector_type(array, row), generate_code) if _is_contiguous_float32(array) else None


@intrinsic
def store(typing_context: Any, array: Any, row: Any, value: Any) -> Any:
    """Store the vector `value` in a row of `array`, with the layout of `load`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        # Without the fence, LLVM turns a load, `where` and store into a masked store, which is slow on AMD with AVX2.
        value = _make_llvm_call("arithmetic.fence")(builder, arguments[2])
        builder.store(value, _emit_row_address(context, builder, signature, arguments), align=4)

    return (types.void(array, row, _vector_type), generate_code) if _is_contiguous_float32(array) else None
