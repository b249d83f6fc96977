"""A fork server, which imports the libraries once for all local jobs.

On a small dataset, importing scikit-learn, Numba and torch takes as long as the replicate itself.
So a local run keeps one idle process that holds these imports. A job sends its arguments and its
standard output and error to that process, which forks to do the work. The job waits, and exits with
the fork's status, so Snakemake sees an ordinary job. Where there is no server, as on a cluster, the
job does the work itself.
"""

import atexit
import gc
import json
import os
import select
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

from symclass.study.jobs import runner

_ADDRESS = "SYMCLASS_FORK_SOCKET"


def start_server() -> None:
    """Start a fork server for the jobs that this process starts. It ends with this process."""
    import shutil
    import subprocess
    import tempfile

    if sys.platform != "linux":  # Forking after such imports is unsafe on macOS.
        return
    folder = tempfile.mkdtemp(prefix="symclass-")  # Only its owner can enter it.
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/jobs")
        listener.listen(socket.SOMAXCONN)
        # The server's input is a pipe that closes when this process ends, however it ends.
        server = subprocess.Popen(
            [sys.executable, "-m", "symclass.study.jobs", "serve", str(listener.fileno())],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
        )
        atexit.register(server.kill)
        os.environ[_ADDRESS] = f"{folder}/jobs"


def run_in_fork(name: str, arguments: str) -> int | None:
    """Have the server run a job, and return its exit status, or None if there is no server."""
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(os.environ[_ADDRESS])
            socket.send_fds(connection, [b"\0"], [1, 2])
            connection.sendall(json.dumps([name, arguments, str(Path.cwd())]).encode() + b"\n")
        except (KeyError, OSError):
            return None
        # The fork answers with one byte, its status. If it died, there is no byte to index.
        with suppress(OSError, KeyboardInterrupt, IndexError):
            return connection.recv(1)[0]
    print("The job was interrupted, killed, or out of memory.", file=sys.stderr, flush=True)
    return 1


def serve(descriptor: int) -> None:
    """Fork for each connection to the socket `descriptor`, until standard input closes."""
    # Ctrl-C ends the waiting jobs, and each fork ends when its job does.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    listener = socket.socket(fileno=descriptor)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        connection, _ = listener.accept()
        with connection, suppress(OSError, ValueError):  # The job may be gone already.
            _fork_for(connection, listener)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


def _fork_for(connection: socket.socket, listener: socket.socket) -> None:
    _, outputs, _, _ = socket.recv_fds(connection, 1, 2)
    try:
        with connection.makefile("rb") as request:
            name, arguments, folder = json.loads(request.readline())
        with suppress(Exception):  # The fork meets the same error, and logs it.
            runner.load_job(name, arguments)
        gc.freeze()  # Otherwise the garbage collector of each fork would copy the shared memory.
        if os.fork() == 0:
            status = 1
            try:
                listener.close()
                os.chdir(folder)
                os.dup2(outputs[0], 1)
                os.dup2(outputs[1], 2)
                threading.Thread(target=_end_with_job, args=[connection], daemon=True).start()
                status = runner.run_job(name, arguments)
                connection.send(bytes([status]))
            finally:
                os._exit(status)
    finally:
        for output in outputs:
            os.close(output)


def _end_with_job(connection: socket.socket) -> None:
    """End this fork as soon as the job that waits for it is gone."""
    with suppress(OSError):
        connection.recv(1)
    os._exit(1)
