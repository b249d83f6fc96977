"""Writing a study's report from its raw tables: tables, figures, README.md and index.html."""

import base64
import json
import re
from pathlib import Path

from markdown_it import MarkdownIt

from symclass.analysis.paper import SYMBOLIC_TOTAL
from symclass.analysis.ranks import Comparison
from symclass.analysis.results import Results
from symclass.analysis.scores import read_scores
from symclass.reporting import CAPTIONS_FILE, read_captions
from symclass.reporting.blocks import Report, Table
from symclass.reporting.latex import to_latex
from symclass.reporting.style import write_figure
from symclass.reporting.topics import (
    by_dataset,
    coverage,
    effort,
    meta_learning,
    overview,
    ranking,
    tradeoffs,
    wins,
)
from symclass.reporting.words import is_numeric, template

_SUFFIXES = {"tables": ("tsv", "tex"), "figures": ("png", "pdf")}
MAX_HTML_ROWS = 400  # index.html cuts longer tables short. Their files are complete.
MAX_README_BYTES = 30_000
# README.md links to tables with more rows than a limit. It takes the first limit that makes it fit.
README_ROW_LIMITS = (50, 25, 10, 0)
_MARKDOWN_SYNTAX = re.compile(
    r"[\\`*\[\]<>|&~#$]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # An underscore inside a word is not markup.
    r"|^[-+=]"
)


def build_report(folder: Path | str) -> Path:
    """Write the report beside the raw tables and score tables in `folder`.

    Returns the path of index.html.
    """
    folder = Path(folder)
    report = compose(folder)
    # The results decide which files a report has, so those of an earlier report must go.
    for kind, names in read_captions(folder).items():
        for name in names:
            for suffix in _SUFFIXES[kind]:
                (folder / kind / f"{name}.{suffix}").unlink(missing_ok=True)

    captions = {}
    for kind in _SUFFIXES:
        (folder / kind).mkdir(exist_ok=True)
        captions[kind] = {
            block.name: {"title": block.title, "caption": block.caption}
            for block in getattr(report, kind)
        }
    (folder / CAPTIONS_FILE).write_bytes(json.dumps(captions, indent=1).encode())
    for table in report.tables:
        (folder / f"tables/{table.name}.tsv").write_bytes(to_tsv(table).encode())
        (folder / f"tables/{table.name}.tex").write_bytes(to_latex(table, report.study).encode())
    for figure in report.figures:
        write_figure(figure, folder / "figures")
    write_pages(report, folder)
    return folder / "index.html"


def compose(folder: Path) -> Report:
    """Return the report of the study in `folder`, without drawing or writing anything."""
    results = Results.read(folder)
    comparison = Comparison(results)
    meta_scores, recommendations = read_scores(folder)
    sections = [
        *tradeoffs.budget(comparison),
        *wins.shares(results),
        *ranking.sections(comparison),
        *by_dataset.scores(comparison),
        *by_dataset.convergence(results),
        *wins.by_size(comparison),
        *tradeoffs.costs(comparison),
        *tradeoffs.optimism(results),
        *wins.ties_and_duplicates(results),
        *effort.trials_and_time(results),
        *meta_learning.meta_learner(results, meta_scores),
        meta_learning.recommendation(comparison, recommendations),
        coverage.retention(results),
        coverage.failures(results),
        *effort.formulas(results),
    ]
    introduction = overview.introduction(results)
    return Report(results.study["study"], introduction, overview.design(results), sections)


def to_tsv(table: Table) -> str:
    """Return a table's data as TSV, with six significant digits."""
    data = table.data.copy()
    # Sums differ between machines in their last bits, even around zero, and the files must not.
    # P-values are exempt, because a tiny p-value is not noise.
    for column in data.select_dtypes("float").columns.difference(["p", "p_holm"]):
        data[column] = data[column].round(9).round(6) + 0.0  # Adding zero turns -0.0 into 0.0.
    return data.to_csv(sep="\t", index=False, float_format="%.6g", lineterminator="\n")


def write_pages(report: Report, folder: Path) -> None:
    """Write README.md, and the self-contained index.html. The figures' PNG files must exist."""
    markdown = template(
        "study.md.j2",
        md=markdown_text,
        numeric=is_numeric,
        kind=lambda block: type(block).__name__,
        fence=lambda text: "`" * (1 + max(map(len, re.findall("``+", text)), default=2)),
        anchor=lambda title: re.sub(r"[^a-z -]", "", title.lower()).replace(" ", "-"),
    )
    shared = {"report": report, "total": SYMBOLIC_TOTAL}
    links = {figure.name: f"figures/{figure.name}.png" for figure in report.figures}
    for limit in README_ROW_LIMITS:
        readme = markdown.render(shared, images=links, brief=True, most_rows=limit).encode()
        if len(readme) <= MAX_README_BYTES:
            break
    (folder / "README.md").write_bytes(readme)

    embedded = {
        name: "data:image/png;base64," + base64.b64encode((folder / link).read_bytes()).decode()
        for name, link in links.items()
    }
    text = markdown.render(shared, images=embedded, brief=False, most_rows=MAX_HTML_ROWS)
    body = MarkdownIt().enable("table").render(text)
    page = template("study.html.j2").render(title=report.title, body=body)
    (folder / "index.html").write_bytes(page.encode())


def markdown_text(text: str) -> str:
    """Escape any text as one line of Markdown that is displayed as that text."""
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", escaped)  # This would start a list.
