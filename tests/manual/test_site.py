import doctest
import inspect
import json
import re
import runpy
import subprocess
import warnings

import pytest
import yaml
from studies import ROOT

import symclass

pytestmark = pytest.mark.slow

REFERENCE = runpy.run_path(str(ROOT / "tools/reference.py"))
BUILDER = runpy.run_path(str(ROOT / "tools/build_site.py"))


def test_the_reference_is_current():
    """If this fails, run `make docs`."""
    pages = REFERENCE["pages"]()
    assert {path: path.read_text() for path in ROOT.glob("docs/reference/*")} == pages
    titles = re.findall(r"^## (\w+)$", "".join(pages.values()), re.M)
    assert set(symclass.__all__) <= set(titles)


def test_the_reference_shows_what_a_function_returns():
    def halve(number):
        """Divide by two.

        Parameters
        ----------
        number : float
            Any number.

        Returns
        -------
        float
            Half of it.
        """

    blocks = list(REFERENCE["python_blocks"](halve))
    assert blocks[:2] == ["## halve", "Divide by two."]
    assert blocks[2].endswith("| `number` |  | *float*. Any number. |")
    assert blocks[3:] == ["**Returns.** `float`: Half of it."]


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
    site = tmp_path / "site"
    site.mkdir()
    (site / "removed-page.html").touch()
    BUILDER["build_site"](site)
    assert not (site / "removed-page.html").exists()
    assert (site / "index.html").exists()
    for page in set(site.rglob("*.html")) - {site / "404.html"}:
        for link in re.findall(r'(?:href|src)="([^"#:]+)[#"]', page.read_text()):
            assert (page.parent / link).exists(), (page, link)
    index = json.loads((site / "search.json").read_text())
    assert any("points card" in entry["text"] for entry in index["items"])


@pytest.mark.parametrize("target", ["no-such-page.md", "install.md#no-such-heading"])
def test_a_broken_link_fails_the_build_and_keeps_the_old_site(target, tmp_path, monkeypatch, capfd):
    def copy_with_a_broken_link(folder):
        BUILDER["copy_sources"](folder)
        (folder / "docs/select.md").write_text(
            (ROOT / "docs/select.md").read_text() + f"\n[broken]({target})\n"
        )

    build_site = BUILDER["build_site"]
    monkeypatch.setitem(build_site.__globals__, "copy_sources", copy_with_a_broken_link)
    (tmp_path / "old.html").touch()
    with pytest.raises(subprocess.CalledProcessError):
        build_site(tmp_path)
    assert "does not exist" in capfd.readouterr().err
    assert (tmp_path / "old.html").exists()


def test_the_navigation_lists_every_page():
    """Zensical does not check this. If it fails, edit `nav` in zensical.toml."""
    listed = re.findall(r'"([^"]+\.md)"', BUILDER["CONFIG"].read_text())
    pages = [path.as_posix() for path in BUILDER["source_files"]() if path.suffix == ".md"]
    assert sorted(listed) == sorted(pages)


def test_the_citation_is_of_this_release():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == symclass.__version__
