"""Running the workflow in a scratch folder, and reading what it leaves."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
SYMBOLIC = ["GPLearnClf", "CartesianClf", "ClaSyCo"]
_SMALL = {"n_pop": {"low": 6, "high": 12}, "n_gens": {"low": 2, "high": 5}}
QUICK = {
    "GPLearnClf": {"space": _SMALL},
    "ClaSyCo": {"space": _SMALL},
    "CartesianClf": {"space": {"maxiter": {"low": 2, "high": 10}}},
}


def command(folder, config, *arguments):
    folder.mkdir(exist_ok=True)
    (folder / "study.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    options = [*arguments, "--configfile", "study.yaml"]
    return [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile", *options]


def snakemake(folder, config, *arguments, succeeds=True):
    """Snakemake's output."""
    result = subprocess.run(
        command(folder, config, *arguments),
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    assert (result.returncode == 0) == succeeds, result.stdout
    return result.stdout


@contextmanager
def running(arguments, folder):
    """A process that is killed, with all its children, when the block ends."""
    with (folder / "output.txt").open("a") as output:
        process = subprocess.Popen(
            arguments, cwd=folder, stdout=output, stderr=output, start_new_session=True
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_for(condition, process, seconds=300):
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert process.poll() is None, "the process ended first"
        assert time.monotonic() < end
        time.sleep(0.01)
    return value


def records(folder):
    paths = sorted(folder.glob("results/*/*/*/*.json"))
    return {"/".join(p.with_suffix("").parts[-3:]): json.loads(p.read_text()) for p in paths}


def untimed(record):
    """A record without what differs between two runs."""
    times = ("seconds", "cpu_seconds", "fit_seconds", "peak_mb")
    trials = [trial | {"seconds": None} for trial in record["trials"]]
    return record | dict.fromkeys(times) | {"trials": trials}


def results(folder):
    return {key: untimed(record) for key, record in records(folder).items()}


def checkpointed_trials(folder):
    paths = folder.glob("results/*/*/*/checkpoints/*.jsonl")
    return sum(path.read_bytes().count(b'{"trial": {') for path in paths)


def local_study(config):
    """The study of a config, with its built-in datasets fetched into the working folder."""
    from symclass.study.config import load_study
    from symclass.study.jobs.fetch import fetch

    study = load_study(config, ROOT)
    for source in study.sources.values():
        if source.kind == "builtin":
            fetch(source, "")
    return study
