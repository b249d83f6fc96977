"""A SIMD vector type for kernels: sixteen numbers, called lanes, that stay in CPU registers.

A lane stands for a row, or for a class. Vectors support the operators at the end of this file, with
each other or with a number on either side. A comparison gives a mask, which is an integer with one
bit for each lane. Every CPU gets the same lanes, whatever the width of its registers, and so the
same rounding.

An array of vectors is contiguous, and its last axis has the length WIDTH. An index leaves that axis
out. In a flat array, an index is that of the first lane. An index must not be negative.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from symclass._compat import cgutils
from symclass.engine.core.jit import inlined, intrinsic

WIDTH = 16
EVERY_LANE = 2**WIDTH - 1  # the mask in which all the lanes are set

Vector = Any  # The type exists only in compiled code.


class _VectorType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@extending.register_model(_VectorType)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, WIDTH))


def _shuffled(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, wanted: _VectorType) -> Any:
    """Return a vector as it is, and a number broadcast to every lane."""
    if kind == wanted:
        return value
    number = context.cast(builder, value, kind, wanted.dtype)
    lone = builder.insert_element(context.get_value_type(wanted)(None), number, ir.IntType(32)(0))
    return _shuffled(builder, lone, [0] * WIDTH)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Return the address of `array[index]`, where those are the first two arguments."""
    kind, index = signature.args[:2]
    array = context.make_array(kind)(context, builder, arguments[0])
    several = isinstance(index, types.BaseTuple)
    indices = cgutils.unpack_tuple(builder, arguments[1]) if several else [arguments[1]]
    indices += [indices[0].type(0)] * (kind.ndim - len(indices))
    return cgutils.get_item_pointer(context, builder, kind, array, indices)


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    """Return the vector `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(signature.return_type).as_pointer()
        pointer = _pointer(context, builder, signature, arguments)
        return builder.load(builder.bitcast(pointer, kind), align=4)

    return _VectorType(array.dtype)(array, index), generate


@intrinsic
def store(_typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Set `array[index]` to the vector."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(pointer, arguments[2].type.as_pointer()), 4)

    return types.none(array, index, _VectorType(array.dtype)), generate


@intrinsic
def item(_typing: Any, array: Any, index: Any) -> Any:
    """Return the number `array[index]`, without the test for a negative index, which is slow."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, signature, arguments)
        return context.unpack_value(builder, array.dtype, pointer)

    return array.dtype(array, index), generate


@intrinsic
def choose(_typing: Any, _condition: Any, _a: Any, _b: Any) -> Any:
    """Return the integer `a` if the condition holds and else `b`, without a branch."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        selected = builder.select(*arguments)
        selected.set_metadata("unpredictable", builder.module.add_metadata([]))
        return selected

    return types.int64(types.boolean, types.int64, types.int64), generate


@intrinsic
def copy_lanes(_typing: Any, source: Any, out: Any, _start: Any) -> Any:
    """Copy `source[start : start + WIDTH]` to the same places of `out`, without a branch.

    Nothing is read or written past the end of `source`. Both arrays are contiguous int64.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        """Emit a masked load and a masked store."""
        kind = _VectorType(types.int64)
        vector_type, alignment = context.get_value_type(kind), ir.IntType(32)(8)
        arrays = [
            context.make_array(array)(context, builder, value)
            for array, value in zip((source, out), arguments, strict=False)
        ]
        reader, writer = (
            builder.bitcast(builder.gep(array.data, [arguments[2]]), vector_type.as_pointer())
            for array in arrays
        )
        n_left = builder.sub(arrays[0].nitems, arguments[2])
        limits = _as_vector(context, builder, n_left, types.int64, kind)
        mask = builder.icmp_signed("<", vector_type(list(range(WIDTH))), limits)
        name = f"v{WIDTH}i64.p0"
        inputs = [reader, alignment, mask, vector_type(None)]
        lanes = _call_llvm(builder, f"masked.load.{name}", vector_type, inputs)
        _call_llvm(builder, f"masked.store.{name}", ir.VoidType(), [lanes, writer, alignment, mask])

    return types.none(source, out, types.int64), generate


@intrinsic
def broadcast(_typing: Any, number: Any) -> Any:
    """Return a vector with one float32 or float64 in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[0], number, signature.return_type)

    return _VectorType(number)(number), generate


@intrinsic
def like(_typing: Any, vector: Any, other: Any) -> Any:
    """Convert `vector` to the float type of `other`, which is a vector, an array or a number."""
    wanted = _VectorType(getattr(other, "dtype", other))

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        convert = builder.fpext if wanted.dtype.bitwidth == 64 else builder.fptrunc
        convert = builder.sitofp if vector.dtype == types.int32 else convert
        return convert(arguments[0], context.get_value_type(wanted))

    return wanted(vector, other), generate


@inlined
def widened(vector: Vector) -> Vector:
    """Convert a vector to float64."""
    return like(vector, np.float64(0))


@inlined
def narrowed(vector: Vector) -> Vector:
    """Convert a vector to float32."""
    return like(vector, np.float32(0))


@intrinsic
def reinterpreted(_typing: Any, vector: Any) -> Any:
    """Return the bits of a float32 vector as int32, or the other way round."""
    wanted = _VectorType(types.int32 if vector.dtype == types.float32 else types.float32)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(wanted))

    return wanted(vector), generate


@intrinsic
def first(_typing: Any, vector: Any) -> Any:
    """Return the number in the first lane."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.extract_element(arguments[0], ir.IntType(32)(0))

    return vector.dtype(vector), generate


@intrinsic
def where(_typing: Any, mask: Any, vector: Any, other: Any) -> Any:
    """Return `vector` in the lanes of `mask`, and elsewhere `other`, a vector or a number."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        bits = builder.trunc(arguments[0], ir.IntType(WIDTH))
        lanes = builder.bitcast(bits, ir.VectorType(ir.IntType(1), WIDTH))
        rest = _as_vector(context, builder, arguments[2], other, vector)
        return builder.select(lanes, arguments[1], rest)

    return vector(types.int64, vector, other), generate


@intrinsic
def total(_typing: Any, vector: Any) -> Any:
    """Return the sum of the lanes, by adding one half to the other until one lane is left."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        """Emit the additions."""
        rest = arguments[0]
        while rest.type.count > 1:
            half = rest.type.count // 2
            halves = [list(range(start, start + half)) for start in (0, half)]
            rest = builder.fadd(*(_shuffled(builder, rest, lanes) for lanes in halves))
        return builder.extract_element(rest, ir.IntType(32)(0))

    return vector.dtype(vector), generate


def _call_llvm(builder: Any, name: str, result_type: Any, arguments: list[Any]) -> Any:
    """Call one of LLVM's built-in functions."""
    signature = ir.FunctionType(result_type, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, arguments)


def _call(builder: Any, name: str, vectors: list[Any]) -> Any:
    """Call one of LLVM's built-in functions whose arguments and result are vectors of one type."""
    kind = vectors[0].type
    return _call_llvm(builder, f"{name}.v{WIDTH}{kind.element.intrinsic_name}", kind, vectors)


@intrinsic
def fused(_typing: Any, vector: Any, factor: Any, addend: Any) -> Any:
    """Return vector * factor + addend. It is for estimates, as its rounding depends on the CPU."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return _call(builder, "fmuladd", [_as_vector(context, builder, *p, vector) for p in pairs])

    return vector(vector, factor, addend), generate


def _define_unary(function: Callable[..., Any], name: str) -> None:
    """Define a function of one vector, given LLVM's name for it."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fneg(*arguments) if name == "fneg" else _call(builder, name, arguments)

    extending.type_callable(function)(lambda _: lambda a: a if isinstance(a, _VectorType) else None)
    extending.lower_builtin(function, _VectorType)(generate)


def _vector_among(a: Any, b: Any) -> _VectorType | None:
    """Return the vector type of two like vectors, or of a vector and a number. Otherwise None."""
    kinds = {kind for kind in (a, b) if not isinstance(kind, types.Number)}
    kind = kinds.pop() if len(kinds) == 1 else None
    return kind if isinstance(kind, _VectorType) else None


def _define_binary(function: Callable[..., Any], name: str) -> None:
    """Define an operator on vectors, given LLVM's name for it on integers, or its sign."""
    compares = not name.isalpha()

    def result(a: Any, b: Any) -> Any:
        return types.int64 if compares and _vector_among(a, b) else _vector_among(a, b)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        """Emit the operator. A comparison packs its lanes into the bits of an integer."""
        kind = _vector_among(*signature.args)
        assert kind is not None
        pairs = zip(arguments, signature.args, strict=True)
        a, b = (_as_vector(context, builder, *pair, kind) for pair in pairs)
        if not compares:
            return getattr(builder, name if kind.dtype == types.int32 else f"f{name}")(a, b)
        bits = builder.bitcast(builder.fcmp_ordered(name, a, b), ir.IntType(WIDTH))
        return builder.zext(bits, ir.IntType(64))

    extending.type_callable(function)(lambda _context: result)
    extending.lower_builtin(function, _VectorType, types.Any)(generate)
    extending.lower_builtin(function, types.Number, _VectorType)(generate)


_define_unary(operator.neg, "fneg")
_define_unary(abs, "fabs")
_define_unary(math.sqrt, "sqrt")

for _function, _name in {
    operator.add: "add",
    operator.iadd: "add",
    operator.sub: "sub",
    operator.isub: "sub",
    operator.mul: "mul",
    operator.truediv: "div",
    operator.lshift: "shl",
    operator.rshift: "ashr",
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.eq: "==",
}.items():
    _define_binary(_function, _name)


@inlined
def smaller(a: Vector, b: Vector | float) -> Vector:
    """Return the minimum in each lane. If either is NaN it is `b`, as in the CPU's instruction."""
    return where(a < b, a, b)


@inlined
def larger(a: Vector, b: Vector | float) -> Vector:
    """Return the maximum in each lane. If either is NaN it is `b`."""
    return where(a > b, a, b)
