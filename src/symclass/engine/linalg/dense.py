"""The little linear algebra that a fit needs. BLAS would round differently on each CPU.

Vectors over rows are contiguous float32, a multiple of LANES long. Small matrices are float64.
"""

import math
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from symclass._compat import cgutils
from symclass.engine.core.elementary import log_of
from symclass.engine.core.evaluator import aligned
from symclass.engine.core.jit import LANES, helper, inlined, intrinsic, kernel

CHUNK = 512  # rows at a time, so that a chunk of every vector stays in L2 cache
_TILE = 4  # a tile's 16 sums of half LANES each just fit in the registers


def rows_of(*shape: int, zeros: bool = True) -> np.ndarray:
    """float32 whose last axis runs over the rows."""
    return aligned(math.prod(shape)).reshape(shape) if zeros else np.empty(shape, np.float32)


def padded(values: np.ndarray) -> np.ndarray:
    """One value for each row, with zeros up to a multiple of LANES."""
    out = rows_of(-(-len(values) // LANES) * LANES)
    out[: len(values)] = values
    return out


@kernel
def _take_logs(values: np.ndarray) -> None:
    for i in range(len(values)):
        values[i] = log_of(values[i])


def logs(values: np.ndarray) -> np.ndarray:
    """Logarithms, good to float32. Unlike NumPy's, they are the same on every CPU."""
    flat = values.astype(np.float64).ravel()
    _take_logs(flat)
    return flat.reshape(values.shape)


def _fold(builder: Any, lanes: Any) -> Any:
    """The sum of a vector's lanes, by halves."""
    while (half := lanes.type.count // 2) > 0:
        mask = ir.VectorType(ir.IntType(32), half)
        parts = (mask(list(range(start, start + half))) for start in (0, half))
        lanes = builder.fadd(*(builder.shuffle_vector(lanes, lanes, part) for part in parts))
    return builder.extract_element(lanes, ir.IntType(32)(0))


def _dots(builder: Any, left: list[Any], right: list[Any], length: Any, width: int) -> list[Any]:
    """Emit one loop that multiplies each pointer's values in `left` by each one's in `right`."""
    vector = ir.VectorType(ir.FloatType(), width)
    pointers = [builder.bitcast(data, vector.as_pointer()) for data in left + right]
    sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in product(left, right)]
    with cgutils.for_range(builder, builder.udiv(length, length.type(width))) as loop:
        loaded = [builder.load(builder.gep(p, [loop.index]), align=4) for p in pointers]
        pairs = product(loaded[: len(left)], loaded[len(left) :])
        for total, (x, y) in zip(sums, pairs, strict=True):
            builder.store(builder.fadd(builder.load(total), builder.fmul(x, y)), total)
    return [_fold(builder, builder.load(total)) for total in sums]


@intrinsic
def _lane_dot(_typing: Any, _a: Any, _b: Any) -> Any:
    array_type = types.float32[::1]

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        a, b = (context.make_array(array_type)(context, builder, array) for array in arguments)
        return _dots(builder, [a.data], [b.data], a.nitems, LANES)[0]

    return types.float32(array_type, array_type), generate


@intrinsic
def _tile(_typing: Any, _a: Any, _i: Any, _b: Any, _j: Any, _start: Any, _length: Any) -> Any:
    """The dot products of _TILE vectors from a[i] with as many from b[j], over `length` rows from
    `start`. Past an array's end, its last vector stands in."""
    matrix, result = types.float32[:, ::1], types.UniTuple(types.float32, _TILE * _TILE)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        a, i, b, j, start, length = arguments

        def pointers(value: Any, first: Any) -> list[Any]:
            array = context.make_array(matrix)(context, builder, value)
            count, stride = cgutils.unpack_tuple(builder, array.shape)
            last = builder.sub(count, count.type(1))
            wanted = (builder.add(first, first.type(offset)) for offset in range(_TILE))
            held = (builder.select(builder.icmp_signed("<", v, last), v, last) for v in wanted)
            offsets = (builder.add(builder.mul(v, stride), start) for v in held)
            return [builder.gep(array.data, [offset]) for offset in offsets]

        sums = _dots(builder, pointers(a, i), pointers(b, j), length, LANES // 2)
        return context.make_tuple(builder, result, sums)

    return result(matrix, types.int64, matrix, types.int64, types.int64, types.int64), generate


@inlined
def dot(a: np.ndarray, b: np.ndarray) -> float:
    """The sum of a * b, in an order that no CPU changes."""
    return np.float64(_lane_dot(a, b))


@helper
def add_products(a: np.ndarray, b: np.ndarray, rows: int, lower: bool, out: np.ndarray) -> None:
    """Add a b' over the first `rows` rows to `out`; with `lower`, surely only its lower half."""
    for start in range(0, rows, CHUNK):
        for i in range(0, len(a), _TILE):
            for j in range(0, i + 1 if lower else len(b), _TILE):
                sums = _tile(a, i, b, j, start, min(CHUNK, rows - start))
                for p in range(min(_TILE, len(a) - i)):
                    for q in range(min(_TILE, len(b) - j)):
                        out[i + p, j + q] += sums[_TILE * p + q]


@kernel
def products(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """Write a b' to `out`."""
    for i in range(len(a)):
        for j in range(len(b)):
            out[i, j] = dot(a[i], b[j]) if len(a) == 1 else 0.0
    if len(a) > 1:
        add_products(a, b, a.shape[1], False, out)


def inner_products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`products`, in a new array."""
    products(a, b, out := np.zeros((len(a), len(b))))
    return out


@kernel
def _gram(vectors: np.ndarray, out: np.ndarray) -> None:
    add_products(vectors, vectors, vectors.shape[1], True, out)
    for i in range(len(out)):
        for j in range(i):
            out[j, i] = out[i, j]


def gram(vectors: np.ndarray) -> np.ndarray:
    """The inner products of the vectors with each other."""
    _gram(vectors, out := np.zeros((len(vectors), len(vectors))))
    return out
