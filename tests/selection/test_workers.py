import os
import signal
import subprocess
import sys
import threading
import time

import pytest
from threadpoolctl import threadpool_info

from symclass.deadline import TimeLimitExceeded, check_deadline, time_limit
from symclass.selection.workers import Workers

pytestmark = pytest.mark.slow


def divide(shared, by):
    check_deadline()
    return shared / by


def die(_):
    os.kill(os.getpid(), signal.SIGKILL)


def process(_):
    return os.getpid(), {library["num_threads"] for library in threadpool_info()}


def sleep(_):
    time.sleep(60)


@pytest.mark.parametrize("jobs", [1, 3])
def test_each_call_gets_its_own_result_or_error(jobs):
    with Workers(12, jobs) as workers:
        calls = [workers.submit(divide, by) for by in (1, 2, 0, 4, 6)]
        results = [workers.result(call) for call in reversed(calls)]
    assert isinstance(results.pop(2), ZeroDivisionError)
    assert results == [2, 3, 6, 12]


def test_workers_start_only_after_the_delay():
    with Workers(None, 2, delay=60) as workers:
        assert workers.result(workers.submit(process))[0] == os.getpid()
    with Workers(None, 2, delay=0.01) as workers:
        workers.result(workers.submit(process))
        time.sleep(0.02)
        assert workers.result(workers.submit(process))[0] != os.getpid()


@pytest.mark.skipif(sys.platform != "linux", reason="nothing is forked elsewhere")
@pytest.mark.parametrize(
    ("work", "forks"),
    [
        ("import numpy, pandas, pyarrow; numpy.ones((500, 500)) @ numpy.ones((500, 500))", True),
        ("import polars; polars.DataFrame({'a': range(10**5)}).group_by('a').len()", False),
        ("import torch; torch.set_num_threads(2); torch.ones(10**7).exp()", False),
    ],
)
def test_a_process_with_native_threads_is_not_forked(work, forks):
    code = f"{work}; from symclass.selection.workers import can_fork; print(can_fork())"
    variables = os.environ | {"OMP_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", code], env=variables) == b"%r\n" % forks


def die_once(shared, mark):
    if not mark.exists():
        mark.touch()
        die(shared)
    return shared


def test_a_call_whose_worker_was_killed_is_tried_again(tmp_path):
    with Workers(12, 2) as workers:
        assert workers.result(workers.submit(die_once, tmp_path / "died")) == 12


def test_a_call_that_kills_its_worker_twice_costs_no_other():
    with Workers(12, 2) as workers:
        calls = [workers.submit(die), workers.submit(die), workers.submit(divide, 4)]
        assert workers.result(calls[2]) == 3
        assert "lower `jobs`" in str(workers.result(calls[0]))


def test_a_time_limit_ends_calls_that_never_look_at_it():
    with Workers(12, 2) as workers:
        pid, _ = workers.result(workers.submit(process))
        with pytest.raises(TimeLimitExceeded), time_limit(0.2):
            workers.result(workers.submit(sleep))
        workers.cancel()
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
        assert workers.result(workers.submit(divide, 3)) == 4


def test_beside_a_thread_workers_start_afresh_with_one_openmp_thread(monkeypatch):
    """This is also how they start on macOS."""
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    results = []

    def work():
        with Workers(None, 2) as workers:
            results.append(workers.result(workers.submit(process)))

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    ((pid, threads),) = results
    assert (pid != os.getpid(), threads <= {1}) == (True, True)
