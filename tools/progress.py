"""Shorten Snakemake's log to one line of progress, and let warnings and errors through.

    snakemake --cores 2 --quiet host reason 2>&1 | python tools/progress.py

Snakemake's own `--quiet rules` is no substitute, because it also hides the name and the log of a
job that has failed. This filter hides only the lines that it recognises as routine.
"""

import re
import signal
import sys
from collections.abc import Iterable, Iterator
from typing import TextIO

PROGRESS = re.compile(r"(\d+) of (\d+) steps \([\d.]+%\) done")
ROUTINE_LINES = (
    r"",
    r"\[\w{3} \w{3} +\d+ [\d:]{8} \d{4}\]",  # a time stamp
    r"Using (workflow specific profile |shell: ).*",
    r"Assuming unrestricted shared filesystem usage\.",
    r"Building DAG of jobs\.\.\.",
    r"Provided cores: .*",
    r"Rules claiming more threads will be scaled down\.",
    r"Conda environments: ignored",
    r"Select jobs to execute\.\.\.",
    r"Execute \d+ jobs\.\.\.",
    r"Job \d+: .*",  # a rule's `message`
    r"Touching output file .*",
    r"Finished jobid: .*",
    r"Elapsed time: .*",
)
ROUTINE_LINE = re.compile("|".join(ROUTINE_LINES))
# Routine messages of several lines: the first line, and what the following lines look like.
ROUTINE_BLOCKS = {
    re.compile(r"Job stats:"): re.compile(r"job +count|-+ +-+|\w+ +\d+"),
    re.compile(r"(local)?rule \w+:"): re.compile(r" {4}\w+: .*"),
}


def without_routine(lines: Iterable[str]) -> Iterator[str]:
    """Yield the lines of a log that are not routine, without their line endings."""
    block_body = None
    for line in lines:
        line = line.rstrip()
        if block_body and block_body.fullmatch(line):
            continue
        bodies = (body for first, body in ROUTINE_BLOCKS.items() if first.fullmatch(line))
        block_body = next(bodies, None)
        if not block_body and not ROUTINE_LINE.fullmatch(line):
            yield line


def show_on_terminal(lines: Iterable[str], terminal: TextIO) -> None:
    """Redraw the progress in place on the last line, and print other lines above it."""
    progress = ""
    for line in lines:
        terminal.write("\r" + " " * len(progress) + "\r")
        if PROGRESS.fullmatch(line):
            progress = line
        else:
            terminal.write(line + "\n")
        terminal.write(progress)
        terminal.flush()
    if progress:
        terminal.write("\n")


def show_in_file(lines: Iterable[str], file: TextIO) -> None:
    """Print the progress once for each quarter of the steps, as a file cannot be redrawn."""
    last_quarter = 0
    for line in lines:
        progress = PROGRESS.fullmatch(line)
        if progress:
            quarter = 4 * int(progress[1]) // int(progress[2])
            if quarter == last_quarter:
                continue
            last_quarter = quarter
        print(line, file=file, flush=True)


def main() -> None:
    # Ctrl-C reaches Snakemake too. Keep reading, so that its last messages are shown.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A job may print bytes that are not valid text. Pass them on unchanged.
    sys.stdin.reconfigure(errors="surrogateescape")
    sys.stdout.reconfigure(errors="surrogateescape")
    show = show_on_terminal if sys.stdout.isatty() else show_in_file
    show(without_routine(sys.stdin), sys.stdout)


if __name__ == "__main__":
    main()
