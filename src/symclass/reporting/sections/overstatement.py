"""How far the score that selected a model exceeds its score on the test fold."""

from functools import partial

from symclass.analysis import ranks
from symclass.analysis.results import Results
from symclass.reporting.blocks import Block, Figure, Section, Table
from symclass.reporting.figures import holdout as draw
from symclass.reporting.sections.holdout import contender_colours
from symclass.reporting.words import Cell, estimate, view


def overstatement(results: Results) -> Section | None:
    table = ranks.overstatement(results)
    if table.empty:
        return None
    columns: dict[str, Cell] = {
        "Experiment": "experiment",
        "Datasets": "datasets",
        "Selection score": "selection_score:.3f",
        "Test score": "score:.3f",
        "Difference": lambda r: estimate(r.overstatement, r.low, r.high, "+.3f"),
    }
    named = table.assign(name=[ranks.contenders(results).get(e, e) for e in table["experiment"]])
    blocks: list[Block] = [
        "The best of many trials owes part of its score to luck, which does not carry over to new "
        "rows. Against that, the final model trains on more rows than a trial does, so the "
        "difference can be negative.",
        Figure("overstatement", partial(draw.overstatement, named, contender_colours(results))),
        Table("overstatement", table, view(table, columns), folded=True),
    ]
    mean = table["overstatement"].mean()
    finding = (
        f"The score that selected a model was on average {abs(mean):.3f} "
        f"{'better' if mean >= 0 else 'worse'} than its score on the untouched test fold"
    )
    if len(table) > 1:
        top = named.loc[named["overstatement"].idxmax()]
        finding += f". The difference was highest for {top['name']}, at {top['overstatement']:+.3f}"
    return Section("How far selection overstates", blocks, [f"{finding}."])
