"""How kernels are compiled and cached, and the two operations that Numba lacks.

Nothing here turns on `fastmath` or fused multiply-add, and sums run in a fixed order: that is
what gives one seed one formula on any CPU.
"""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import extending, types

from symclass._compat import NUMBA_WITHOUT_RUNTIME, wrap_compiler
from symclass.engine.core.disk_cache import digest, take_turns

Function = TypeVar("Function", bound=Callable[..., Any])

LANES = 32

# Numba's annotations know neither its private options nor how an intrinsic is called.
njit: Any = numba.njit
intrinsic: Any = extending.intrinsic

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, **NUMBA_WITHOUT_RUNTIME}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    # Numba watches only the kernel's own file. The digest in the cache entry's name makes an
    # edit to a function that it calls count too.
    function.__qualname__ += f"_{digest(Path(function.__code__.co_filename))}"
    try:
        return cast(Function, take_turns(njit(cache=True, nogil=True, **_OPTIONS)(function)))
    except RuntimeError:
        warnings.warn(
            "No writable folder for compiled code, so every process compiles the engine anew. "
            "Set NUMBA_CACHE_DIR to a writable folder.",
            stacklevel=1,
        )
        return cast(Function, njit(nogil=True, **_OPTIONS)(function))


def _one_for_all_literals(dispatcher: Any) -> Any:
    """Compile for `int` and `bool`. Numba would compile anew for each constant that is passed."""
    return wrap_compiler(dispatcher, lambda run, kinds: run(tuple(map(types.unliteral, kinds))))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return _one_for_all_literals(njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile a small helper into its callers, so that their loops can be vectorised."""
    options = {"no_cpython_wrapper": True, "forceinline": True, **_OPTIONS}
    return _one_for_all_literals(njit(**options)(function))


def pasted(function: Function) -> Function:
    """Paste a function into each caller before compiling that. It may take others as arguments."""
    return cast(Function, njit(no_cpython_wrapper=True, inline="always", **_OPTIONS)(function))


@intrinsic
def bits_of(_typing: Any, _value: Any) -> Any:
    """The bits of a float32, as an int32."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.IntType(32))

    return types.int32(types.float32), generate


@intrinsic
def from_bits(_typing: Any, _bits: Any) -> Any:
    """The float32 that the low 32 bits of an integer spell."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(builder.trunc(arguments[0], ir.IntType(32)), ir.FloatType())

    return types.float32(types.int64), generate
