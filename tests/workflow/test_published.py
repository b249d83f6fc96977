"""The committed results must be what today's code makes of their raw tables."""

import json
import shutil

import pytest
import yaml
from studies import ROOT, snakemake

from symclass.study.config import load_study

pytestmark = pytest.mark.slow

PUBLISHED = sorted(path.parent for path in ROOT.glob("reports/published/*/study.json"))


def config_of(folder):
    return yaml.safe_load((ROOT / "config" / f"{folder.name}.yaml").read_text())


@pytest.mark.parametrize("folder", PUBLISHED, ids=lambda folder: folder.name)
def test_a_published_study_can_be_continued_with_its_shipped_config(folder):
    shipped = load_study(config_of(folder), ROOT).plan["experiments"]
    for name, published in json.loads((folder / "study.json").read_text())["experiments"].items():
        # A method whose version was raised is another method, with results of its own.
        same_methods = method_versions(published) == method_versions(shipped[name])
        assert (published["fingerprint"] == shipped[name]["fingerprint"]) == same_methods


def method_versions(experiment):
    return {name: settings["version"] for name, settings in experiment["settings"].items()}


@pytest.mark.parametrize("name", ["paper", "fair", "budget"])
def test_rebuild_gives_the_published_tables_and_every_figure(name, tmp_path):
    folder = ROOT / "reports" / "published" / name
    for needed in (folder, folder.with_name("_archive")):
        shutil.copytree(needed, tmp_path / needed.relative_to(ROOT))
    snakemake(tmp_path, config_of(folder), "--cores", "1", "rebuild")
    rebuilt = tmp_path / "reports" / name

    def contents(tables):
        return {path.name: path.read_text() for path in tables.iterdir()}

    assert contents(rebuilt / "tables") == contents(folder / "tables")
    assert {p.name for p in rebuilt.glob("figures/*")} == {p.name for p in folder.glob("figures/*")}
    assert not (tmp_path / "resources").exists()


def test_what_is_published_stays_small():
    files = [path for path in (ROOT / "reports" / "published").rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 70e6
    assert max(path.stat().st_size for path in files if path.name == "README.md") <= 30_000
