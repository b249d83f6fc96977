"""Ending a search early, on Ctrl-C or a scheduler's signal, without losing its best model."""

import os
import signal
import stat
import threading
from typing import Any, Self

# A job scheduler sends SIGTERM. A terminal that closes sends SIGHUP, which Windows lacks.
TERMINATING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_FINISHING = b"\nFinishing with the best model so far. Press Ctrl-C again to abandon it.\n"


class Terminated(SystemExit):
    """The exit for a terminating signal, which was postponed until `result` had been saved."""

    def __init__(self, result: Any, number: int) -> None:
        super().__init__(128 + number)
        self.result = result


class Interrupts:
    """A context manager that lets a selection finish after a signal.

    While `searching` is true, the first signal raises KeyboardInterrupt, which ends the search.
    After that, only a second Ctrl-C raises it. A terminating signal takes effect when the block
    ends.

    Parameters
    ----------
    saved : bool
        Whether the result will be saved. If not, terminating signals are left alone, because
        postponing them would preserve nothing.
    verbose : bool
        Whether to tell the user what the first Ctrl-C did.
    """

    def __init__(self, saved: bool = False, verbose: bool = False) -> None:
        self.searching = True
        self.terminated = 0  # the number of the terminating signal, once one has arrived
        self.result: Any = None  # set by the caller once it has been saved
        self._numbers = [signal.SIGINT, *TERMINATING] if saved else [signal.SIGINT]
        self._verbose = verbose
        self._n_presses = 0
        self._previous_handlers: dict[int, Any] = {}
        self._process = os.getpid()

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():  # Only it receives signals.
            for number in self._numbers:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._previous_handlers[number] = signal.signal(number, self._receive)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous_handlers.items():
            signal.signal(number, handler)
        if self.terminated:
            would_exit = self._previous_handlers[self.terminated] == signal.SIG_DFL
            if would_exit and self.result is not None:
                raise Terminated(self.result, self.terminated)
            signal.raise_signal(self.terminated)

    def _receive(self, number: int, _frame: Any) -> None:
        """Handle a signal. The first stops the search, and a second Ctrl-C stops everything."""
        if os.getpid() != self._process:  # A newly forked worker has not replaced this handler yet.
            return
        if number == signal.SIGINT:
            self._n_presses += 1
        else:
            self.terminated = number
        if signal.Signals(number).name == "SIGHUP":
            _discard_terminal_output()
        if self._n_presses > 1:
            raise KeyboardInterrupt
        if self._verbose and number == signal.SIGINT:
            os.write(2, _FINISHING)  # `print` is unsafe here, as it may itself be interrupted.
        if self.searching:
            self.searching = False
            raise KeyboardInterrupt


def _discard_terminal_output() -> None:
    """Redirect output away from a closed terminal, where a write would fail before the save."""
    for descriptor in (1, 2):
        if stat.S_ISCHR(os.fstat(descriptor).st_mode):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
