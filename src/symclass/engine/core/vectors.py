"""A value for kernels: sixteen numbers that stay in registers.

A lane is a row, or a class. Vectors have the operators at the end of this file, with each other or
with a number on either side. A comparison gives a mask, an integer with one bit for each lane.
Every CPU gets the same lanes and so the same rounding, whatever the width of its registers.

An array of vectors is contiguous, with a last axis of WIDTH, which an index leaves out. In a flat
array, an index is that of the first lane. An index is never negative.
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
EVERY_LANE = 2**WIDTH - 1

Vector = Any  # exists only in compiled code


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
    if kind == wanted:
        return value
    number = context.cast(builder, value, kind, wanted.dtype)
    lone = builder.insert_element(context.get_value_type(wanted)(None), number, ir.IntType(32)(0))
    return _shuffled(builder, lone, [0] * WIDTH)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """To the first element of `array[index]`, which are the first two arguments."""
    kind, index = signature.args[:2]
    array = context.make_array(kind)(context, builder, arguments[0])
    several = isinstance(index, types.BaseTuple)
    indices = cgutils.unpack_tuple(builder, arguments[1]) if several else [arguments[1]]
    indices += [indices[0].type(0)] * (kind.ndim - len(indices))
    return cgutils.get_item_pointer(context, builder, kind, array, indices)


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    """The vector `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(signature.return_type).as_pointer()
        pointer = _pointer(context, builder, signature, arguments)
        return builder.load(builder.bitcast(pointer, kind), align=4)

    return _VectorType(array.dtype)(array, index), generate


@intrinsic
def store(_typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """`array[index] = vector`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(pointer, arguments[2].type.as_pointer()), 4)

    return types.none(array, index, _VectorType(array.dtype)), generate


@intrinsic
def item(_typing: Any, array: Any, index: Any) -> Any:
    """The number `array[index]`, without the test for a negative index that slows a hot loop."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, signature, arguments)
        return context.unpack_value(builder, array.dtype, pointer)

    return array.dtype(array, index), generate


@intrinsic
def spread(_typing: Any, number: Any) -> Any:
    """A vector with one float32 or float64 in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[0], number, signature.return_type)

    return _VectorType(number)(number), generate


@intrinsic
def like(_typing: Any, vector: Any, other: Any) -> Any:
    """`vector` in the floats of `other`, which is a vector, an array or a number."""
    wanted = _VectorType(getattr(other, "dtype", other))

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        convert = builder.fpext if wanted.dtype.bitwidth == 64 else builder.fptrunc
        convert = builder.sitofp if vector.dtype == types.int32 else convert
        return convert(arguments[0], context.get_value_type(wanted))

    return wanted(vector, other), generate


@inlined
def widened(vector: Vector) -> Vector:
    return like(vector, np.float64(0))


@inlined
def narrowed(vector: Vector) -> Vector:
    return like(vector, np.float32(0))


@intrinsic
def reinterpreted(_typing: Any, vector: Any) -> Any:
    """The bits of a float32 vector as int32, or the other way round."""
    wanted = _VectorType(types.int32 if vector.dtype == types.float32 else types.float32)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(wanted))

    return wanted(vector), generate


@intrinsic
def first(_typing: Any, vector: Any) -> Any:
    """The number in the first lane."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.extract_element(arguments[0], ir.IntType(32)(0))

    return vector.dtype(vector), generate


@intrinsic
def where(_typing: Any, mask: Any, vector: Any, other: Any) -> Any:
    """`vector` in the lanes of `mask`, and elsewhere `other`, a vector or a number."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        bits = builder.trunc(arguments[0], ir.IntType(WIDTH))
        lanes = builder.bitcast(bits, ir.VectorType(ir.IntType(1), WIDTH))
        rest = _as_vector(context, builder, arguments[2], other, vector)
        return builder.select(lanes, arguments[1], rest)

    return vector(types.int64, vector, other), generate


@intrinsic
def total(_typing: Any, vector: Any) -> Any:
    """The sum of the lanes, by halves."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        rest = arguments[0]
        while half := rest.type.count // 2:
            halves = [list(range(start, start + half)) for start in (0, half)]
            rest = builder.fadd(*(_shuffled(builder, rest, lanes) for lanes in halves))
        return builder.extract_element(rest, ir.IntType(32)(0))

    return vector.dtype(vector), generate


def _call(builder: Any, name: str, vectors: list[Any]) -> Any:
    """One of LLVM's own functions, on vectors that are alike."""
    kind = vectors[0].type
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    full_name = f"llvm.{name}.v{WIDTH}{kind.element.intrinsic_name}"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, full_name), vectors
    )


@intrinsic
def fused(_typing: Any, vector: Any, factor: Any, addend: Any) -> Any:
    """vector * factor + addend, in one step where the CPU can. So it is for estimates alone."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return _call(builder, "fmuladd", [_as_vector(context, builder, *p, vector) for p in pairs])

    return vector(vector, factor, addend), generate


def _define_unary(function: Callable[..., Any], name: str) -> None:
    """Give vectors a function of one argument, by LLVM's name for it."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fneg(*arguments) if name == "fneg" else _call(builder, name, arguments)

    extending.type_callable(function)(lambda _: lambda a: a if isinstance(a, _VectorType) else None)
    extending.lower_builtin(function, _VectorType)(generate)


def _vector_among(a: Any, b: Any) -> _VectorType | None:
    """The type of two vectors that are alike, or of one that comes with a number."""
    kinds = {kind for kind in (a, b) if not isinstance(kind, types.Number)}
    kind = kinds.pop() if len(kinds) == 1 else None
    return kind if isinstance(kind, _VectorType) else None


def _define_binary(function: Callable[..., Any], name: str) -> None:
    """Give vectors an operator, by LLVM's name for it on integers, or a comparison's sign."""
    compares = not name.isalpha()

    def result(a: Any, b: Any) -> Any:
        return types.int64 if compares and _vector_among(a, b) else _vector_among(a, b)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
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
    """In each lane; `b` where either is NaN, as the CPU's own instruction has it."""
    return where(a < b, a, b)


@inlined
def larger(a: Vector, b: Vector | float) -> Vector:
    return where(a > b, a, b)
