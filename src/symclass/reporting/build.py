"""From a study's raw tables to its tables, figures, README.md and page."""

from pathlib import Path

from symclass.analysis.results import Results
from symclass.analysis.scores import read_scores
from symclass.reporting.blocks import Report
from symclass.reporting.captions import CAPTIONS
from symclass.reporting.figures.style import write_figure
from symclass.reporting.page import write_page
from symclass.reporting.sections import (
    convergence,
    coverage,
    holdout,
    opening,
    overstatement,
    prediction,
    search,
    sizes,
    tradeoffs,
    versus,
    wins,
)
from symclass.reporting.tables import write_table


def build_report(folder: Path | str) -> Path:
    """Write the whole report beside the raw and score tables in `folder`; return its page."""
    folder = Path(folder)
    report = compose(folder)
    tables, figures = _emptied(folder / "tables"), _emptied(folder / "figures")
    for table in report.tables:
        write_table(table, report.study, tables)
    for figure in report.figures:
        write_figure(figure, figures)
    write_page(report, folder)
    return folder / "index.html"


def compose(folder: Path) -> Report:
    results = Results.read(folder)
    meta_scores, recommendations = read_scores(folder)
    sections = [
        wins.shares(results),
        holdout.ranking(results),
        holdout.other_metrics(results),
        versus.one_against_all(results),
        sizes.by_size(results),
        tradeoffs.tradeoffs(results),
        convergence.histories(results),
        overstatement.overstatement(results),
        wins.recounts(results),
        search.effort(results),
        prediction.meta_learner(results, meta_scores),
        prediction.recommendation(results, recommendations),
        coverage.retention(results),
        coverage.troubles(results),
        search.formulas(results),
    ]
    return Report(
        study=results.study["study"],
        introduction=opening.introduction(results),
        design=opening.design(results),
        sections=[section for section in sections if section],
    )


def _emptied(folder: Path) -> Path:
    """Which files a report has depends on its results, so an earlier report's must go."""
    folder.mkdir(exist_ok=True)
    for path in folder.iterdir():
        if path.stem in CAPTIONS[folder.name]:
            path.unlink()
    return folder
