"""A pool of worker processes that can be killed at any moment.

The pools of the standard library and of loky fail every pending call when one worker dies, as it
does when memory runs out. Here only that worker's call is affected, and it is tried once more. This
pool also starts no thread in the parent, so new workers can always be forked and share its table.
"""

import contextvars
import math
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, Self

from joblib.externals.loky.backend import get_context
from threadpoolctl import threadpool_limits

from symclass.deadline import check_deadline
from symclass.errors import option
from symclass.search.trials import timed
from symclass.selection.interrupts import TERMINATING

_POLL_SECONDS = 0.1  # how often the deadline is checked while waiting


def can_fork() -> bool:
    """Return whether forking is safe, which it is only on Linux and without other threads."""
    if sys.platform != "linux" or threading.active_count() > 1:
        return False
    if _has_native_threads():
        # OpenBLAS ends its threads before any fork, so a trial fork clears those. The threads of
        # OpenMP and Polars remain, and would make a child hang.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
            if child == 0:
                os._exit(0)
            os.waitpid(child, 0)
    return not _has_native_threads()


def _has_native_threads() -> bool:
    """Return whether there are other threads. Arrow's allocator has one, which is harmless."""
    names = []
    for task in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # The thread has just ended.
            names.append(task.read_text())
    return any(not name.startswith("jemalloc_bg") for name in names[1:])


@dataclass(eq=False)
class Call:
    """A submitted call, and later its result."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    was_retried: bool = False
    done: bool = False
    result: Any = None  # what the function returned, or the exception that it raised
    seconds: float = 0.0  # CPU time


class Workers:
    """Runs calls in the order of submission. They make progress only while `result` is waiting.

    Parameters
    ----------
    shared : object
        The first argument of every call. Each worker receives it once.
    jobs : int
        The number of worker processes. With 1, calls run in this process.
    delay : float
        Calls also run in this process for this many seconds after the first submission.
    """

    def __init__(self, shared: Any, jobs: int, delay: float = 0) -> None:
        # A daemon process is not allowed to have children.
        self.jobs = 1 if multiprocessing.current_process().daemon else jobs
        self._shared = shared
        self._delay = delay
        self._serial_until = math.inf
        self._queue: deque[Call] = deque()
        self._processes: dict[Connection, Any] = {}
        self._busy: dict[Connection, Call] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Call:
        """Queue `function(shared, *arguments)`."""
        self._serial_until = min(self._serial_until, time.monotonic() + self._delay)
        call = Call(function, arguments)
        self._queue.append(call)
        return call

    def result(self, call: Call) -> Any:
        """Wait for a call, and return its result or exception. It obeys any `time_limit`."""
        while not call.done:
            check_deadline()
            if self._is_serial():
                first = self._queue.popleft()
                work = partial(first.function, self._shared, *first.arguments)
                first.result, first.seconds = timed(work)
                first.done = True
            else:
                self._dispatch()
                self._collect()
        if not self._is_serial():  # Keep the workers busy while the caller handles this result.
            self._dispatch()
        return call.result

    def run_on_each(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Start every worker, and wait until each has made this call. The pool must be idle."""
        self._serial_until = 0
        for call in [self.submit(function, *arguments) for _ in range(self.jobs)]:
            self.result(call)

    def cancel(self) -> None:
        """Drop the unfinished calls, and kill the workers. Later calls start new workers."""
        self._queue.clear()
        for connection in list(self._processes):
            self._kill(connection)

    def _is_serial(self) -> bool:
        return self.jobs == 1 or time.monotonic() < self._serial_until

    def _dispatch(self) -> None:
        """Send queued calls to idle workers, starting workers up to the limit."""
        while self._queue and len(self._busy) < self.jobs:
            idle = self._processes.keys() - self._busy.keys()
            connection = idle.pop() if idle else self._start_worker()
            call = self._busy[connection] = self._queue.popleft()
            try:
                connection.send((call.function, call.arguments))
            except OSError:
                self._handle_death(connection)

    def _collect(self) -> None:
        """Wait briefly, and store the result of each call that has finished."""
        ready: list[Any] = wait(list(self._busy), _POLL_SECONDS)
        for connection in ready:
            call = self._busy[connection]
            try:
                call.result, call.seconds = connection.recv()
            except (EOFError, OSError):
                self._handle_death(connection)
            else:
                del self._busy[connection]
                call.done = True

    def _start_worker(self) -> Connection:
        """Start a worker process, and return the connection to it."""
        # Unlike Python's "spawn" and "forkserver", loky does not run the caller's script again.
        context = multiprocessing.get_context("fork") if can_fork() else get_context("loky")
        parent_end, child_end = multiprocessing.Pipe()
        process = context.Process(target=_serve, args=(child_end, self._shared, os.getpid()))
        process.start()
        self._processes[parent_end] = process
        child_end.close()
        return parent_end

    def _handle_death(self, connection: Connection) -> None:
        """Retry the call of a worker that died. If it dies again, the call fails."""
        call = self._busy[connection]
        self._kill(connection)
        if call.was_retried:
            call.result = RuntimeError(
                f"its process died twice; if memory ran out, lower {option('jobs')}"
            )
            call.done = True
        else:
            call.was_retried = True
            self._queue.appendleft(call)

    def _kill(self, connection: Connection) -> None:
        process = self._processes.pop(connection)
        self._busy.pop(connection, None)
        if process.is_alive():
            os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        process.join()
        connection.close()


def _serve(connection: Connection, shared: Any, parent: int) -> None:
    """Run calls in a worker process until the parent closes the connection or exits."""
    # Ctrl-C and job schedulers signal the whole process group. Only the parent should react.
    for number in (signal.SIGINT, *TERMINATING):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()
    os.environ["OMP_NUM_THREADS"] = "1"  # for libraries that have yet to be loaded
    threadpool_limits(1)
    with suppress(EOFError, ConnectionError):
        while True:
            function, arguments = connection.recv()
            # A fork inherits the parent's current deadline. An empty context has none.
            connection.send(contextvars.Context().run(timed, partial(function, shared, *arguments)))


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
