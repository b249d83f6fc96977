"""The filter that `make run` puts on Snakemake's log."""

import os
import pty
import subprocess
import sys

import pytest
from studies import ROOT

FILTER = [sys.executable, ROOT / "tools/progress.py"]
# Excerpts of logs of Snakemake 9.27.
START = """\
Using workflow specific profile profiles/default for setting default command line arguments.
Assuming unrestricted shared filesystem usage.
Building DAG of jobs...
Using shell: /usr/bin/bash
Provided cores: 2
Rules claiming more threads will be scaled down.
Conda environments: ignored
Job stats:
job          count
---------  -------
replicate        8
total            8

"""
JOB = """\
Select jobs to execute...
Execute 1 jobs...

[Sat Jan  2 09:16:11 2027]
localrule replicate:
    output: 3.txt
    jobid: 4
    resources: tmpdir=/tmp
Touching output file 3.txt.
[Sat Jan  2 09:16:11 2027]
Finished jobid: 4 (Rule: replicate)
"""
FAILURE = """\
Error in rule replicate:
    jobid: 3
    log: 2.log (check log file(s) for error details)
Logfile 2.log:
=====================
Using too much memory
total 5
=====================
"""
STEPS = [f"{done} of 8 steps ({done / 8:.0%}) done" for done in range(1, 9)]
JOBS = [f"{JOB}{step}\n" for step in STEPS]
LOG = "".join([START, *JOBS[:3], FAILURE, *JOBS[3:]])


def filtered(log):
    return subprocess.run(FILTER, input=log, capture_output=True, check=True).stdout


def test_a_terminal_shows_the_errors_and_one_line_of_progress():
    screen, terminal = pty.openpty()
    with subprocess.Popen(FILTER, stdin=subprocess.PIPE, stdout=terminal) as process:
        os.close(terminal)
        process.stdin.write(LOG.encode())
        process.stdin.close()
        written = b""
        while not written.endswith(f"{STEPS[-1]}\r\n".encode()):
            chunk = os.read(screen, 4096)
            assert chunk, written
            written += chunk
    os.close(screen)

    visible = []
    for line in written.decode().split("\n")[:-1]:
        shown = ""
        for part in line.split("\r"):  # After a carriage return, text overwrites the line.
            shown = part + shown[len(part) :]
        visible.append(shown.rstrip())
    assert visible == [*FAILURE.splitlines(), STEPS[-1]]
    assert all(step in written.decode() for step in STEPS)


def test_a_file_gets_the_errors_and_the_progress_at_each_quarter():
    expected = [STEPS[1], *FAILURE.splitlines(), STEPS[3], STEPS[5], STEPS[7]]
    assert filtered(LOG.encode()).decode() == "\n".join(expected) + "\n"


def test_a_warning_passes_straight_after_a_job_description_even_if_it_is_not_utf8():
    warning = b"fit.py:3: UserWarning: caf\xe9\n    hint: look here\n"
    assert filtered(b"localrule replicate:\n    jobid: 4\n" + warning) == warning


@pytest.mark.slow
def test_the_installed_snakemake_prints_no_routine_line_that_the_filter_misses(tmp_path):
    (tmp_path / "Snakefile").write_text(
        'rule all:\n    input: "a"\n    message: "Finished."\nrule a:\n    output: touch("a")\n'
    )
    command = [sys.executable, "-m", "snakemake", "--cores", "1", "--quiet", "host", "reason"]
    log = subprocess.check_output(command, cwd=tmp_path, stderr=subprocess.STDOUT)
    *progress, last = filtered(log).decode().splitlines()
    assert progress == ["1 of 2 steps (50%) done", "2 of 2 steps (100%) done"]
    assert last.startswith("Complete log")
