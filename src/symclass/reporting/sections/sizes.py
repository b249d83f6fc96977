"""Shares of wins by the size of the dataset."""

from functools import partial

import pandas as pd

from symclass.analysis import paper, wins
from symclass.analysis.results import Results
from symclass.analysis.subgroups import SIZES
from symclass.reporting.blocks import Block, Figure, Section, Table
from symclass.reporting.figures import wins as draw
from symclass.reporting.figures.style import palette
from symclass.reporting.sections.holdout import contender_colours
from symclass.reporting.sections.wins import KEY
from symclass.reporting.words import count, listing, number, view


def by_size(results: Results) -> Section | None:
    table = wins.wins_by_size(results)
    if table.empty:
        return None
    text = "A share over all datasets depends on how many of them are small."
    if (table["experiment"] == wins.EQUAL_TRIALS).any():
        text += (
            f" Under “{wins.EQUAL_TRIALS}”, the ranked classifier with the best test score wins "
            "a split, and equals share it."
        )
    colours = palette(results) | contender_colours(results)
    blocks: list[Block] = [
        text,
        Figure("wins_by_size", partial(draw.wins_by_size, table, colours)),
        Table("wins_by_size", table, _view(table)),
    ]
    return Section("Wins by size of dataset", blocks, _findings(table))


def _view(table: pd.DataFrame) -> pd.DataFrame:
    """A column for each range of rows, and under each group of shares its count of datasets."""
    parts = []
    for _, own in table.groupby(["experiment", "kind"], sort=False):
        counts = own.drop_duplicates("rows").assign(classifier="Datasets")
        parts.append(own.assign(cell=own["percent"].map("{:.1f}".format)))
        parts.append(counts.assign(cell=counts["datasets"].map(number)))
    cells = pd.concat(parts)
    keys = cells[wins.KEY].drop_duplicates(ignore_index=True)
    wide = cells.pivot(index=wins.KEY, columns="rows", values="cell")
    wide = wide.loc[pd.MultiIndex.from_frame(keys), [size for size in SIZES if size in wide]]
    wide = wide.fillna("").rename(columns=str.capitalize).reset_index(drop=True)
    return pd.concat([view(keys, KEY, grouped=2), wide], axis=1)


def _findings(table: pd.DataFrame) -> list[str]:
    totals = table[table["classifier"] == paper.SYMBOLIC_TOTAL]
    first = totals[totals["experiment"].isin(totals["experiment"].head(1))]
    ends = [
        f"from {_share(own.iloc[0], kind)} to {_share(own.iloc[-1], kind)}"
        for kind, own in first.groupby("kind")
        if len(own) > 1
    ]
    return [f"The symbolic classifiers' share of wins goes {listing(ends)}."] if ends else []


def _share(row: pd.Series, kind: str) -> str:
    """With its count of datasets, as a range of rows may hold very few."""
    datasets = count(row["datasets"], f"{kind} dataset")
    return f"{row['percent']:.0f}% on {datasets} of {row['rows']} rows"
