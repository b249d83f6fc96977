"""The committed results must be what today's code makes of their raw tables."""

import json
import shutil

import pytest
import yaml
from studies import ROOT, snakemake

from symclass.study.config import load_study

PUBLISHED = sorted(path.parent for path in ROOT.glob("reports/published/*/study.json"))


def config_of(folder):
    return yaml.safe_load((ROOT / "config" / f"{folder.name}.yaml").read_text())


@pytest.mark.parametrize("folder", PUBLISHED, ids=lambda folder: folder.name)
def test_a_published_study_can_be_continued_with_its_shipped_config(folder):
    published = json.loads((folder / "study.json").read_text())["experiments"]
    shipped = load_study(config_of(folder), ROOT).experiments
    for name, experiment in published.items():
        assert experiment["fingerprint"] == shipped[name].fingerprint


@pytest.mark.parametrize(
    "folder", [f for f in PUBLISHED if f.name == "paper-small"], ids=lambda folder: folder.name
)
def test_rebuild_gives_the_published_tables_and_every_figure(folder, tmp_path):
    shutil.copytree(folder, tmp_path / folder.relative_to(ROOT))
    snakemake(tmp_path, config_of(folder), "--cores", "1", "rebuild")
    rebuilt = tmp_path / "reports" / folder.name

    def contents(tables):
        return {path.name: path.read_text() for path in tables.iterdir()}

    assert contents(rebuilt / "tables") == contents(folder / "tables")
    assert {p.name for p in rebuilt.glob("figures/*")} == {p.name for p in folder.glob("figures/*")}
    assert not (tmp_path / "resources").exists()
