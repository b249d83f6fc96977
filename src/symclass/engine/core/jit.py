"""The decorators that compile and cache kernels, and the low-level operations that Numba lacks.

Nothing here turns on `fastmath` or fused multiply-add, and the kernels add numbers in a fixed
order. That is why one seed gives one formula on every CPU.
"""

import hashlib
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from llvmlite import ir
from numba import extending, types
from numba.core import event

from symclass._compat import NUMBA_WITHOUT_RUNTIME, cgutils, wrap_compiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Arrays over the rows are padded to a multiple of this, and sums over them run in this many lanes.
LANES = 32

# Numba's type annotations cover neither its private options nor calls of an intrinsic.
njit: Any = numba.njit
intrinsic: Any = extending.intrinsic

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, **NUMBA_WITHOUT_RUNTIME}
_ENGINE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from symclass\.engine\.?([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)

# This lock is taken before any file lock. Otherwise one thread could hold a file lock and wait for
# Numba's compiler, while another holds the compiler and waits for the file.
_THREAD_LOCK = threading.RLock()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache its machine code on disk."""
    # Numba watches only the kernel's own file. With the digest in the name of the cache entry, an
    # edit to any function that the kernel calls invalidates the entry too.
    function.__qualname__ += f"_{_source_digest(Path(function.__code__.co_filename))}"
    try:
        return cast(Function, _with_cache_lock(njit(cache=True, nogil=True, **_OPTIONS)(function)))
    except RuntimeError:
        warnings.warn(
            "symclass has no writable folder for its compiled code, so every process will compile "
            "it again. Set NUMBA_CACHE_DIR to a writable folder.",
            stacklevel=1,
        )
        return cast(Function, njit(nogil=True, **_OPTIONS)(function))


def helper(function: Function, **options: Any) -> Function:
    """Compile a function that only kernels call."""
    dispatcher = njit(no_cpython_wrapper=True, **options, **_OPTIONS)(function)
    # Numba would compile the function again for each constant integer or boolean that it is given.
    return wrap_compiler(dispatcher, lambda run, kinds: run(tuple(map(types.unliteral, kinds))))


def inlined(function: Function) -> Function:
    """Compile a helper into each of its callers, which saves the call and lets loops vectorise."""
    return helper(function, forceinline=True)


def pasted(function: Function) -> Function:
    """Paste a function into each caller before Numba infers types.

    This is slower to compile than `inlined`, but the function may take functions as arguments, and
    may return a view of an array.
    """
    return helper(function, inline="always")


def _imported_files(source: Path) -> Iterator[Path]:
    """Yield the engine's files that a file imports, whether as modules or for their names."""
    for package, names in _IMPORT.findall(source.read_text(encoding="utf-8")):
        base = _ENGINE.joinpath(*package.split("."))
        candidates = [base, *(base / name for name in re.findall(r"\w+", names))]
        yield from filter(Path.is_file, (path.with_suffix(".py") for path in candidates))


@cache
def _source_digest(source: Path) -> str:
    """Return a digest of a file and of all the engine's files that it depends on."""
    files = [source]
    for path in files:
        files += [new for new in dict.fromkeys(_imported_files(path)) if new not in files]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:10]


class _CompilationNotice(event.Listener):
    """Tells the user, once in a process, that the wait is the compiler's."""

    shown = False

    def on_start(self, _event: event.Event) -> None:
        if not _CompilationNotice.shown:
            _CompilationNotice.shown = True
            print("symclass is compiling its engine for this CPU, once.", file=sys.stderr)

    def on_end(self, _event: event.Event) -> None:
        pass


def _with_cache_lock(dispatcher: Any) -> Any:
    """Let one process at a time load a cached kernel, or compile and save it.

    A kernel has one index file for all CPUs. If two kinds of cluster node wrote it at once, the
    entry of one could point to the machine code of the other. The lock also means that jobs which
    start together compile only once.
    """
    function = dispatcher.py_func
    lock_name = f"{Path(function.__code__.co_filename).stem}.{function.__name__}.lock"

    def locked(load_or_compile: Callable[[Any], Any], signature: Any) -> Any:
        notice = event.install_listener("numba:compile", _CompilationNotice())
        with _THREAD_LOCK, ExitStack() as stack, notice:
            with suppress(OSError, NotImplementedError):  # Some file systems have no locks.
                stack.enter_context(FileLock(Path(dispatcher.stats.cache_path, lock_name)))
            return load_or_compile(signature)

    return wrap_compiler(dispatcher, locked)


@intrinsic
def float_to_bits(_typing: Any, _value: Any) -> Any:
    """Return the bits of a float32, as an int32."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.IntType(32))

    return types.int32(types.float32), generate


@intrinsic
def bits_to_float(_typing: Any, _bits: Any) -> Any:
    """Return the float32 whose bits are the low 32 bits of an integer."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(builder.trunc(arguments[0], ir.IntType(32)), ir.FloatType())

    return types.float32(types.int64), generate


@intrinsic(prefer_literal=True)
def atomic(_typing: Any, operation: Any, counter: Any, _value: Any) -> Any:
    """Change `counter[0]` in one step that no other thread can split, and return its old value.

    The operation "add" adds the value, and "xchg" stores it. A thread that sees the change also
    sees everything that was written before it.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = context.make_array(counter)(context, builder, arguments[1]).data
        return builder.atomic_rmw(operation.literal_value, pointer, arguments[2], "seq_cst")

    return types.int64(operation, counter, types.int64), generate


@intrinsic(prefer_literal=True)
def call_python(_typing: Any, _owner: Any, method: Any, values: Any) -> Any:
    """From a kernel, call the named method of the Python object whose `id` is `owner`.

    `values` is the tuple of arguments. Integers and floats arrive as such, and contiguous arrays
    as `bytes`. An exception, Ctrl-C included, ends the kernel and is raised to its caller. The
    caller must keep the object alive.

    Numba's own `objmode` would be compiled again in every process.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        """Emit the call, with the interpreter lock held."""
        python = context.get_python_api(builder)

        def boxed(kind: Any, value: Any) -> Any:
            """Emit the conversion of one argument to a Python object."""
            if isinstance(kind, types.Integer):
                return python.long_from_longlong(value)
            if isinstance(kind, types.Float):
                return python.float_from_double(value)
            array = context.make_array(kind)(context, builder, value)
            data = builder.bitcast(array.data, python.cstring)
            return python.bytes_from_string_and_size(
                data, builder.mul(array.nitems, array.itemsize)
            )

        gil = python.gil_ensure()
        objects = list(map(boxed, values, cgutils.unpack_tuple(builder, arguments[2])))
        owner = builder.inttoptr(arguments[0], python.pyobj)
        result = python.call_method(owner, method.literal_value, objects)
        for reference in (*objects, result):
            python.decref(reference)
        python.gil_release(gil)
        with builder.if_then(cgutils.is_null(builder, result), likely=False):
            context.call_conv.return_exc(builder)

    return types.none(types.int64, method, values), generate
