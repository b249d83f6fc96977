"""What an installation needs and brings, and that the wheel works away from the checkout."""

import os
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from studies import ROOT
from test_layers import MODULES, imported_names

from symclass._compat import drop_default_rate_limit, snakemake_setting
from symclass.study.jobs.prepare import OPTIONAL
from symclass.study.jobs.runner import conda_shell_prefix

pytestmark = pytest.mark.slow

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIRED = {r.name: r for r in map(Requirement, PROJECT["dependencies"])}
PINS = dict(re.findall(r"^([\w-]+)==(\S+)", (ROOT / "envs/requirements.txt").read_text(), re.M))


def test_every_imported_library_is_declared():
    imported = {n.partition(".")[0] for path in MODULES.values() for n in imported_names(path)}
    providers = metadata.packages_distributions()
    for module in imported - sys.stdlib_module_names - OPTIONAL.keys() - {"symclass"}:
        names = {module, *map(canonicalize_name, providers[module])}
        assert names & REQUIRED.keys() or module == "llvmlite", module  # That is Numba's half.


def test_every_dependency_has_a_floor_that_its_pin_meets():
    pins = {canonicalize_name(name): version for name, version in PINS.items()}
    for name, requirement in REQUIRED.items():
        assert len(requirement.specifier) == 1, name
        assert pins[name] in requirement.specifier, name


def test_a_job_takes_condas_python_though_a_venv_is_ahead_of_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("venv", "conda env"):
        python = tmp_path / name / "bin" / "python3"
        python.parent.mkdir(parents=True)
        python.write_text(f"#!/bin/sh\necho {name}\n")
        python.chmod(0o755)
    # As conda leaves PATH when it replaces an environment that was active before the venv.
    path = f"{tmp_path}/venv/bin:{tmp_path}/conda env/bin:{os.environ['PATH']}"
    variables = {"PATH": path, "CONDA_PREFIX": str(tmp_path / "conda env")}
    command = ["bash", "-c", conda_shell_prefix() + "python3"]
    assert subprocess.check_output(command, env=variables, text=True) == "conda env\n"


@pytest.mark.skipif(not Path("/proc/self/task").is_dir(), reason="counts threads in /proc")
def test_xgboost_starts_no_thread_though_openmp_may():
    code = """
import os, numpy, xgboost
from symclass.classifiers.boosters import XGBoostClf
X, before = numpy.random.default_rng(0).normal(size=(3000, 5)), os.listdir("/proc/self/task")
model = XGBoostClf(3).fit(X, X[:, 0] > 0)
model.load_weights(model.dump_weights())
model.predict(X)
assert os.listdir("/proc/self/task") == before
"""
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"OMP_NUM_THREADS": "4"}, check=True
    )


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    def run(*arguments):
        variables = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(
            [sys.executable, *arguments], cwd=work, env=variables, text=True
        )

    site, work = tmp_path / "site", tmp_path / "work"
    work.mkdir()
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    assert run("-c", "import symclass; print(symclass.__file__)").startswith(str(site))
    source = ROOT / "src"
    files = (p for p in source.rglob("*.*") if p.is_file() and "__pycache__" not in p.parts)
    assert [p for p in files if not (site / p.relative_to(source)).exists()] == []

    # Classifiers with nothing to compile: this copy has no cache.
    (work / "study.yaml").write_text(
        "{study: s, datasets: [builtin_iris], replicates: 1, trials: 2,"
        " experiments: {e: {classifiers: [LightGBM]}}}"
    )
    symclass = "-c", "from symclass.cli import main; raise SystemExit(main())"
    run(*symclass, "run", "--cores", "1", "--configfile", "study.yaml")
    assert "LightGBM" in (work / "reports/s/index.html").read_text()
    table = "resources/builtin/builtin_iris/builtin_iris.tsv.gz"
    choice = "--classifiers", "LightGBM", "--trials", "2", "--jobs", "1"
    run(*symclass, "select", table, "--target", "target", "--out", "model", *choice)
    assert any(tmp_path.glob(run(*symclass, "--version").strip().replace(" ", "-") + "-*.whl"))
    assert (work / "model/index.html").exists()
    assert len(run(*symclass, "predict", "model", table).splitlines()) == 151


def test_a_run_goes_on_without_a_private_name_of_snakemakes():
    limit = SimpleNamespace(max_jobs=100, timespan=1)
    workflow = SimpleNamespace(scheduler=SimpleNamespace(job_rate_limiter=limit))
    drop_default_rate_limit(workflow)
    assert workflow.scheduler.job_rate_limiter is None
    for later in SimpleNamespace(), SimpleNamespace(scheduler=SimpleNamespace()):
        drop_default_rate_limit(later)
        assert snakemake_setting(later, "scheduler.job_rate_limiter", "gone") == "gone"
