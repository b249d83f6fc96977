"""A replicate job's start-up time and memory: `python benchmarks/replicate.py`. Linux only.

Each job runs in a process of its own, as on a cluster, or forked, as in a local run. The time is
the CPU time that the process has used when its first trial starts, the least of three.
"""

import contextlib
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from symclass.engine import compile_all
from symclass.study.config import load_study
from symclass.study.experiment import Task
from symclass.study.jobs.fetch import fetch
from symclass.study.jobs.forks import start_server

ROOT = Path(__file__).resolve().parents[1]


def run_job(task: Task) -> tuple[list[dict], float]:
    """The lines of the job's checkpoint, and the CPU seconds of the process that it started as."""
    task.checkpoint_path.unlink(missing_ok=True)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "symclass.study.jobs", "replicate", json.dumps(task.as_dict())]
    subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return [json.loads(line) for line in task.checkpoint_path.read_text().splitlines()], used


def start_up(task: Task, forked: bool) -> float:
    lines, used = run_job(task)
    first = next(line for line in lines if "trial" in line)
    return first["usage"]["cpu_seconds"] - first["trial"]["seconds"] + (used if forked else 0)


def tasks(trials: int) -> list[Task]:
    config = {"datasets": ["builtin_breast_cancer"], "replicates": 1, "trials": trials}
    return list(load_study(config, ROOT).tasks())


def bare_import() -> float:
    """The floor for any job: scikit-learn's own import."""
    code = "import time, sklearn.model_selection; print(time.process_time())"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    compile_all()
    fetch(tasks(1)[0].source, "")
    floor = min(bare_import() for _ in range(3))
    alone = [min(start_up(task, forked=False) for _ in range(3)) for task in tasks(1)]
    peaks = [
        [line["usage"]["peak_mb"] for line in run_job(task)[0] if "trial" in line]
        for task in tasks(100)
    ]
    start_server()
    forked = [min(start_up(task, forked=True) for _ in range(3)) for task in tasks(1)]
    print("| Experiment | Start-up, s | Forked, s | Peak MB after 10 trials | 50 | 100 |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for task, cold, warm, peak in zip(tasks(1), alone, forked, peaks, strict=True):
        memory = " | ".join(str(peak[trials - 1]) for trials in (10, 50, 100))
        print(f"| {task.experiment.name} | {cold:.2f} | {warm:.2f} | {memory} |")
    print(f"\nImporting scikit-learn alone takes {floor:.2f} s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        main()
