import doctest
import inspect
import json
import re
import runpy
import subprocess
import sys
import warnings

import pytest
import yaml
from studies import ROOT

import symclass

pytestmark = pytest.mark.slow

REFERENCE = runpy.run_path(str(ROOT / "tools/reference.py"))


def test_the_reference_is_current():
    """If this fails, run `make docs`."""
    pages = REFERENCE["pages"]()
    assert {path: path.read_text() for path in ROOT.glob("docs/reference/*")} == pages
    titles = re.findall(r"^## (\w+)$", "".join(pages.values()), re.M)
    assert set(symclass.__all__) <= set(titles)


@pytest.mark.parametrize("name", symclass.__all__)
def test_a_docstring_gives_every_parameter_and_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(thing := getattr(symclass, name))
    described = re.findall(r"\w+", " ".join(re.findall(r"^(.*) : ", text, re.M)))
    for parameter in [] if name == "TableWarning" else inspect.signature(thing).parameters:
        assert parameter in described or f"`{parameter}`" in text
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    with warnings.catch_warnings():
        failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > failed == 0


def test_the_site_builds_with_every_link_and_picture_and_can_be_searched(tmp_path):
    build = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path]
    done = subprocess.run(build, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for page in set(tmp_path.rglob("*.html")) - {tmp_path / "404.html"}:
        for link in re.findall(r'(?:href|src)="([^"#:]+)[#"]', page.read_text()):
            assert (page.parent / link).exists(), (page, link)
    index = json.loads((tmp_path / "search/search_index.json").read_text())
    assert any("points card" in entry["text"] for entry in index["docs"])


def test_the_citation_is_of_this_release():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == symclass.__version__
