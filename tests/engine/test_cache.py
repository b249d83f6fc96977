"""The disk cache, on a copy of `jit` with one small kernel, which compiles in a moment."""

import os
import shutil
import subprocess
import sys

import pytest

from symclass import _compat
from symclass.engine.core import jit

pytestmark = pytest.mark.slow

KERNEL = """
from symclass.engine.core.jit import kernel
from symclass.engine.middle import part

@kernel
def answer(x):
    return part(x)

print(answer(1), sum(answer.stats.cache_hits.values()))
"""
PART = "from symclass.engine.core.jit import helper\n\n@helper\ndef part(x):\n    return x + {}\n"


@pytest.fixture
def start(tmp_path):
    engine = tmp_path / "symclass/engine"
    (engine / "core").mkdir(parents=True)
    shutil.copy(jit.__file__, engine / "core")
    shutil.copy(_compat.__file__, engine.parent)
    (engine.parent / "__init__.py").touch()
    (engine / "middle.py").write_text("from symclass.engine import last\n\npart = last.part\n")
    (tmp_path / "main.py").write_text(KERNEL)
    (engine / "last.py").write_text(PART.format(1))
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}

    def start(**variables):
        command = [sys.executable, "-B", tmp_path / "main.py"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=inherited | variables, **pipes)

    return start


def test_jobs_that_start_together_compile_once_until_a_callee_is_edited(start, tmp_path):
    together = [start() for _ in range(3)]
    loaded = ("2 1\n", "")
    compiled = ("2 0\n", "symclass is compiling its engine for this CPU, once.\n")
    assert sorted(job.communicate() for job in together) == [compiled, loaded, loaded]
    (tmp_path / "symclass/engine/last.py").write_text(PART.format(5))
    assert start().communicate()[0] == "6 0\n"


def test_two_kinds_of_cpu_that_start_together_both_keep_their_code(start):
    for hits in 0, 1:
        together = [start(), start(NUMBA_CPU_NAME="generic")]
        assert [job.communicate()[0] for job in together] == [f"2 {hits}\n"] * 2


def test_a_lock_that_cannot_be_had_stops_nothing(start, tmp_path):
    (tmp_path / "__pycache__/main.answer.lock").mkdir(parents=True)
    assert start().communicate()[0] == "2 0\n"


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache lies elsewhere")
def test_a_read_only_installation_uses_the_users_cache_or_none(start, tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in the folder's place, since permissions do not stop root
    writable = {"XDG_CACHE_HOME": str(tmp_path / "home")}
    assert [start(**writable).communicate()[0] for _ in range(2)] == ["2 0\n", "2 1\n"]
    output, errors = start(XDG_CACHE_HOME=str(blocked)).communicate()
    assert output == "2 0\n"
    assert "Set NUMBA_CACHE_DIR" in errors
