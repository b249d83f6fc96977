"""The manual's worked examples, run as a reader would run them in a clone."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from studies import ROOT

pytestmark = pytest.mark.slow

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)
TYPED = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)


@pytest.fixture
def clone(tmp_path):
    for name in ("Snakefile", "workflow", "envs"):
        (tmp_path / name).symlink_to(ROOT / name)
    for name in ("config", "examples", "reports/published"):
        shutil.copytree(ROOT / name, tmp_path / name)
    return tmp_path


@pytest.fixture
def clone_with_pmlb(clone, pmlb_folder):
    config = clone / "config/config.yaml"
    config.write_text(re.sub("pmlb_source: .*", f"pmlb_source: {pmlb_folder}", config.read_text()))
    return clone


def steps(text, folder):
    """Each command, and the output that the page shows. A block that names a file is saved."""
    for language, code, shown in BLOCK.findall(text):
        if named := re.match(r"# (\S+\.(py|yaml))\n", code):
            if (folder / named[1]).exists():
                assert code[named.end() :] in (folder / named[1]).read_text()
            else:
                (folder / named[1]).write_text(code)
        elif language == "python":
            yield [sys.executable, "-c", code], shown
        elif language == "sh":
            yield ["bash", "-ec", code], ""
        elif language == "console":
            for command, output in TYPED.findall(code):
                yield ["bash", "-ec", command], output


def but_for_numbers(text):
    """The boosters' last bits, and so the search's path, depend on the CPU."""
    return " ".join(re.sub(r"-?\d[\d.,]*", "0", text).split())


def follow(page, folder, heading=""):
    text = (ROOT / page).read_text()
    text = text.split(heading)[1].split("\n## ")[0] if heading else text
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    compared = 0
    for command, shown in steps(text, folder):
        done = subprocess.run(
            command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr[-3000:]
        for line in set(shown.splitlines()) - {"", "..."}:
            assert but_for_numbers(line) in but_for_numbers(done.stdout + done.stderr), done.stdout
            compared += 1
    assert compared
    for named in re.findall(r"`((?:reports|model|card|external)/[\w/-]+\.\w+)`", text):
        assert (folder / named).exists()


def test_from_a_table_to_sql(clone):
    follow("docs/tutorials/table.md", clone)


def test_validation_an_update_and_monitoring(clone):
    follow("docs/tutorials/validation.md", clone)


def test_the_readme_shows_the_tutorials_formula():
    readme = (ROOT / "README.md").read_text()
    (formula,) = re.findall(r"^    score = .*?\n(?=\S)", readme, re.M | re.S)
    assert formula in (ROOT / "docs/tutorials/table.md").read_text()


def test_a_part_of_the_paper(clone_with_pmlb):
    follow("docs/tutorials/paper.md", clone_with_pmlb)


def test_an_idea_against_the_field(clone_with_pmlb):
    follow("docs/tutorials/idea.md", clone_with_pmlb)


def test_the_ablation_and_a_new_metric(clone):
    follow("docs/extending.md", clone, "## An ablation\n")
