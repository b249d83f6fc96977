import html
import json
import re
import shutil
import subprocess

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_study import SIX, one_each, random_tables, run, tables, write
from markdown_it import MarkdownIt
from sklearn.tree import DecisionTreeClassifier
from studies import ROOT

from symclass.analysis import meta
from symclass.analysis.scores import write_scores
from symclass.reporting import read_captions
from symclass.reporting.blocks import Notice, Table
from symclass.reporting.build import build_report, compose, markdown_text, to_tsv
from symclass.reporting.latex import to_latex

pytestmark = pytest.mark.slow

MINE = "<b>$k_1$|*NN*"
DATASETS = ["007", "NA", "cmc", "contraceptive", *(f"set_{i}" for i in range(8))]


@pytest.fixture(scope="module", autouse=True)
def one_quick_learner():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(meta, "default_learners", lambda: {"Tree": DecisionTreeClassifier()})
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    contest = {"all": {"classifiers": [*SIX, MINE], "protocol": "paper"}}
    raw = random_tables(DATASETS, contest | one_each(["ClaSyCo", "DNN", MINE]), 2, 12, demo=True)
    raw[3]["focus"] = MINE
    raw[3]["description"] = "# <script>alert(1)</script> & [more](x)"
    raw[1].loc[raw[1]["formula"].notna(), "formula"] = json.dumps("```\n</details><i>x < 1")
    folder = write(tmp_path_factory.mktemp("report"), *raw)
    write_scores(folder)
    build_report(folder)
    return folder


def sentences(folder, runs, described=None, **settings):
    write_scores(write(folder, *tables(runs, described, **settings)))
    report = compose(folder)
    blocks = [*report.introduction, *report.design]
    blocks += [block for section in report.sections for block in section.findings + section.blocks]
    return " ".join(
        b.text if isinstance(b, Notice) else b for b in blocks if isinstance(b, str | Notice)
    )


def test_every_captioned_table_and_figure_is_written(folder):
    for kind, suffixes in {"tables": ("tsv", "tex"), "figures": ("png", "pdf")}.items():
        names = read_captions(folder)[kind]
        assert len(names) > 10
        assert all(text["title"] and text["caption"] for text in names.values())
        expected = {f"{name}.{suffix}" for name in names for suffix in suffixes}
        assert {path.name for path in (folder / kind).iterdir()} == expected


def test_the_page_is_self_contained_and_its_links_work(folder):
    page, readme = ((folder / name).read_text() for name in ("index.html", "README.md"))
    assert (
        page.count('src="data:image/png')
        == page.count("src=")
        == len(read_captions(folder)["figures"])
    )
    for link in re.findall('href="(.*?)"', page) + re.findall('src="(.*?)"', readme):
        assert f'id="{link[1:]}"' in page if link.startswith("#") else (folder / link).exists()
    for text in (page, readme):
        assert "This is a demo" in text
        assert "the compiled back end" in text
        assert "count twice or more in the paper's tally and in ours: cmc and contraceptive" in text
        assert not re.search(r"\bnan\b|\bNone\b", re.sub('base64,[^"]*', "", text))


def test_users_text_stays_text(folder):
    page = (folder / "index.html").read_text()
    assert "<p># &lt;script&gt;alert(1)&lt;/script&gt; &amp; [more](x)</p>" in page
    assert "```\n&lt;/details&gt;&lt;i&gt;x &lt; 1" in page
    assert f">{html.escape(MINE)}</td>" in page
    assert MINE not in page
    assert r"\textless{}b\textgreater{}\$k\_1\$" in (folder / "tables/wins.tex").read_text()
    assert set(DATASETS) < set((folder / "tables/winners.tsv").read_text().split("\t"))


@given(st.text("a1_*`[]()<>&;#!|~\\-+=. \n", min_size=1).filter(str.strip))
def test_escaped_markdown_renders_as_itself(text):
    expected = html.escape(" ".join(text.split()))
    assert MarkdownIt().render(markdown_text(text)) == f"<p>{expected}</p>\n"


def test_a_users_classifier_is_in_every_table_of_classifiers(folder):
    for name in (
        "wins",
        "winners",
        "recounts",
        "wins_by_trials",
        "effort",
        "ranking",
        "pairwise",
        "win_rates",
        "overstatement",
        "subgroups",
        "versus",
        "tradeoffs",
        "wins_by_size",
        "by_dataset",
        "dataset_tests",
    ):
        assert MINE in (folder / f"tables/{name}.tsv").read_text(), name


def test_tables_regenerate_byte_for_byte_from_rows_in_any_order(folder, tmp_path):
    for path in folder.glob("*.*"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    for name in ("trials.tsv.gz", "replicates.tsv"):
        rows = pd.read_csv(folder / name, sep="\t", dtype=str, keep_default_na=False)
        rows.sample(frac=1, random_state=0).to_csv(tmp_path / name, sep="\t", index=False)
    for table in compose(tmp_path).tables:
        assert to_tsv(table).encode() == (folder / f"tables/{table.name}.tsv").read_bytes()
        assert (
            to_latex(table, "made-up").encode()
            == (folder / f"tables/{table.name}.tex").read_bytes()
        )


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize("finished", [0, 1])
def test_a_study_that_has_hardly_begun(tmp_path, finished):
    runs = [run("a", 0, [("DNN", 0.7)])][:finished]
    text = sentences(tmp_path, runs, datasets=["a", "b"], replicates=4, min_completed=2)
    assert f"it lacks {8 - finished} of its 8 replicates" in text
    assert "meta-learner" not in text
    assert ("provisionally include" in text) == bool(finished)
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/recommender.png").touch()
    (tmp_path / "captions.json").write_text(json.dumps({"figures": {"recommender": {}}}))
    assert "0 of 4 count (2 needed): 4 missing" in build_report(tmp_path).read_text()
    assert not (tmp_path / "figures/recommender.png").exists()
    assert (
        (tmp_path / "tables/wins.tsv")
        .read_text()
        .startswith("experiment\tkind\tclassifier\twins\tpercent")
    )


def test_the_back_end_and_fixed_parameters_are_named(tmp_path):
    settings = {
        "GPLearnClf": {
            "estimator": "symclass.GPLearnClf",
            "fixed": {"backend": "library", "n_pop": 9},
        },
        "Nu": {"estimator": "sklearn.svm.NuSVC", "fixed": {}},
    }
    experiments = {
        "all": {"classifiers": list(settings), "protocol": "paper", "settings": settings}
    }
    text = sentences(
        tmp_path, [run("a", 0, [("Nu", 1)], backend="library")], experiments=experiments
    )
    assert "the library back end" in text
    assert "The config sets GPLearnClf (n_pop=9) and Nu (sklearn.svm.NuSVC)." in text


def test_failures_are_put_in_words(tmp_path):
    constant = {"n_predicted": 1}
    runs = [
        run("parity5", 0, [("LightGBM", 0.5, constant), ("ClaSyCo", 1.0), ("DNN", 1.0)]),
        run(
            "skewed", 0, [("DNN", None, {"error": "ValueError: diverged"}), ("DNN", 0.5, constant)]
        ),
        run("slow", 0, [("DNN", 0.5)], status="timed_out"),
    ]
    text = sentences(tmp_path, runs, {"parity5": {"rows": 32}})
    assert text.count("LightGBM could not split parity5") == 1
    assert "on skewed, the winner predicts a single class" in text
    assert "class_weight" in text
    assert "the earliest wins" in text
    assert "2 finished and 1 timed out" in text
    assert "dropped 1 dataset from at least one experiment: slow" in text
    assert "1 trial failed" in text
    assert "demo" not in text
    assert "unfinished" not in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_tables_of_several_studies_fit_one_paper_of_two_columns(folder, tmp_path):
    tables = [*folder.glob("tables/*.tex"), *ROOT.glob("reports/published/*/tables/*.tex")]
    body = "\n\\clearpage\n".join(path.read_text() for path in tables)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,longtable}"
        f"\\begin{{document}}\n{body}\n\\end{{document}}"
    )
    for _ in range(2):  # The second pass reads the labels, and longtable's widths.
        command = ["pdflatex", "-interaction=batchmode", "-draftmode", "paper"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    log = (tmp_path / "paper.log").read_text(errors="replace")
    assert not re.findall(r"Overfull \\hbox.*|.*multiply defined|Float too large.*", log)


def test_a_study_by_log_loss_speaks_of_log_loss(tmp_path):
    folds = {"protocol": "holdout", "metric": "log_loss", "outer_folds": 3}
    experiments = {name: {"classifiers": [name], **folds} for name in ("ClaSyCo", "DNN")}
    raw = random_tables(DATASETS, experiments, 1, 2)
    raw[0]["n_predicted"] = 1
    raw[1]["auc"], raw[1]["log_loss"] = raw[1]["score"], 1 - raw[1]["score"]
    write_scores(folder := write(tmp_path, *raw))
    report = compose(folder)
    sections = {section.title: section for section in report.sections}
    assert "gain in log loss" in sections["Recommending a classifier"].findings[0]
    regret = next(figure for figure in report.figures if figure.name == "recommender").draw()
    assert regret.axes[0].get_xlabel() == "Mean regret, in log loss"
    groups = next(table for table in report.tables if table.name == "subgroups").data
    means = groups.query("subgroup == 'all'").set_index("classifier")["score"]
    losses = raw[1].replace("contraceptive", "cmc").groupby(["experiment", "dataset"])["log_loss"]
    assert means.to_dict() == pytest.approx(losses.mean().groupby("experiment").mean().to_dict())
    failures = sections["Failed trials and constant models"]
    [notice] = (block.text for block in failures.blocks if isinstance(block, Notice))
    assert "predicts a single class" in notice
    assert "class_weight" not in notice
    assert not failures.findings


def test_a_small_ablation_is_judged_by_dataset_and_omits_what_needs_many_datasets(tmp_path):
    runs = [
        run(dataset, split, [(name, 1.0)], name, score=0.7 + 0.01 * split + lead * (1 + split / 50))
        for dataset in "abc"
        for split in range(10)
        for name, lead in {
            "Plain": 0,
            "Crippled": 0.01 if (dataset, split) == ("a", 0) else -0.1,
        }.items()
    ]
    text = sentences(tmp_path, runs, experiments=one_each(["Plain", "Crippled"]), focus="Plain")
    assert "Plain won 29, tied 0 and lost 1 of 30 splits" in text
    assert "significantly better on 3 of 3 datasets" in text
    page = build_report(tmp_path).read_text()
    for absent in ("ecommend", "meta-learner", "Critical-difference", "inconclusive", "by size"):
        assert absent not in page
    assert (tmp_path / "tables/versus.tsv").exists()


def test_a_table_that_is_wider_than_a_page_is_continued():
    view = pd.DataFrame(
        {"Dataset": ["a"]} | {f"M{i}": ["0.900 (0.800 to 0.950)"] for i in range(9)}
    )
    latex = to_latex(Table("wide", "Wide. Text.", view, view), "s")
    assert latex.count("Dataset &") == latex.count(r"\begin{tabular}") == 3
    assert latex.count("0.900") == 9
    assert latex.count(r"\label") == 1
