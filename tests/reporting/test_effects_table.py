"""The effects table's numbers, against tables worked by hand and textbook intervals."""

import html
import re

import numpy as np
import pytest
from scipy.special import expit, logit

from symclass.formulas.graph import Graph
from symclass.reporting.effects import Effects, column_grid, sample_rows
from symclass.reporting.effects_table import EffectsTable
from symclass.tables.parsers import Column

RNG = np.random.default_rng(0)
COLUMNS = [
    Column("age", "number"),
    Column("job", "category", categories=("clerk", "nurse", "pilot")),
    Column("seen", "date"),
    Column("dose", "number"),
]
VALUES = {
    "age": np.where(RNG.random(600) < 0.1, np.nan, RNG.integers(20, 81, 600)),
    "job": RNG.choice(np.array(COLUMNS[1].categories, dtype=object), 600, p=[0.5, 0.3, 0.2]),
    "seen": RNG.integers(18000, 20000, 600).astype(float),
    "dose": RNG.uniform(-1, 1, 600),
}


def model(*scores, labels=("no", "yes"), columns=COLUMNS):
    """Each score is a function from a graph and its columns to (coefficient, term) pairs."""
    graph = Graph()
    x = [graph.column(j) for j in range(len(columns))]
    roots = [graph.weighted_sum(score(graph, *x), -1) for score in scores]
    roots = [graph.constant(0)] * (len(labels) - len(roots)) + roots
    names, kinds = zip(*((c.name, c.kind) for c in columns), strict=True)
    return graph.formula(roots, labels, names, kinds=kinds)


def plain(g, age, job, seen, dose):
    return [
        (0.7, g.in_set(job, ["nurse"])),
        (0.05, g.coalesce(age, 50)),
        (1, g.indicator("is_missing", age)),
        (0.0002, g.apply("sub", seen, g.constant(19000))),
    ]


def table_html(formula, columns=COLUMNS, values=VALUES, y=None, **options):
    if y is None:
        below = formula.predict_proba(values).cumsum(axis=1)
        y = (np.random.default_rng(1).random((len(below), 1)) > below).sum(axis=1)
    return str(EffectsTable(formula, columns, values, y, **options).html())


def rows(page, kind):
    """The cells of the table's terms or ratios, by their first."""
    matches = re.findall(rf'<tr class="{kind}">(.*?)</tr>', page, re.DOTALL)
    cells = (re.findall(r"<td.*?>(.*?)</td>", row) for row in matches)
    texts = ([html.unescape(re.sub("<.*?>", "", cell)) for cell in row] for row in cells)
    return {first: rest for first, *rest in texts}


def test_columns_come_by_importance_with_their_terms_and_odds_ratios():
    page = table_html(model(plain))
    assert re.findall(r'rowspan="\d+"><b>(.*?)</b>', page) == ["age", "job", "seen"]
    assert list(rows(page, "term"))[:3] == ["age", "[age is missing]", '[job = "nurse"]']
    ratios = rows(page, "ratio")
    assert ratios["per 10"][0] == f"{np.exp(0.5):.2f}"
    assert ratios["nurse vs clerk and pilot"][0] == f"{np.exp(0.7):.2f}"
    assert ratios["per year"][0] == f"{np.exp(0.0002 * 365.25):.2f}"
    assert all(text in page for text in (">2022<", "If it is missing, use 50", "formula: dose"))
    assert "do not allow for the search" in page
    assert "search" not in table_html(model(plain), searched=False)


def test_the_positive_class_turns_every_sign():
    page = table_html(model(plain), positive=0)
    assert "log odds of <b>no</b>" in page
    assert rows(page, "term")["age"][0] == "\N{MINUS SIGN}0.05"
    assert rows(page, "ratio")["per 10"][0] == f"{np.exp(-0.5):.2f}"


def two_by_two(copies=1, **options):
    """30 of 100 exposed rows have the event, and 20 of 200 others."""
    graph, column = Graph(), Column("exposed", "boolean", categories=("no", "yes"))
    score = graph.weighted_sum([(logit(0.3) - logit(0.1), graph.column(0))], logit(0.1))
    formula = graph.formula([graph.constant(0), score], "ab", ["exposed"], kinds=["boolean"])
    exposed, y = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [30, 70, 20, 180], axis=1)
    values = {"exposed": np.tile(exposed, copies).astype(float)}
    page = table_html(formula, [column], values, np.tile(y, copies), **options)
    ratio, interval = rows(page, "ratio")["yes vs no"]
    return [float(ratio), *map(float, interval.split(" to "))]


def test_an_interval_is_woolfs_and_copies_in_a_group_do_not_narrow_it():
    margin = 1.96 * np.sqrt(1 / 30 + 1 / 70 + 1 / 20 + 1 / 180)
    woolf = 30 * 180 / (70 * 20) * np.exp([0, -margin, margin])
    assert two_by_two() == pytest.approx(woolf, abs=0.005)
    assert two_by_two(5, groups=np.tile(np.arange(300), 5)) == pytest.approx(woolf, rel=0.01)
    assert two_by_two(5)[1] > 1.3 * woolf[1]


@pytest.mark.parametrize(
    "term",
    [
        lambda g, seen, dose: g.apply("square", dose),
        lambda g, seen, dose: g.apply("mul", dose, g.apply("greater", seen, g.constant(19000))),
    ],
    ids=["turns", "shares a term"],
)
def test_no_single_odds_ratio_is_given_where_it_would_mislead(term):
    page = table_html(model(lambda g, age, job, seen, dose: [(1, dose), (2, term(g, seen, dose))]))
    assert rows(page, "term")["dose"][0] == "1"
    assert not rows(page, "ratio")


def test_a_drawn_effect_is_the_change_in_the_log_odds():
    formula = model(plain)
    grid = column_grid(COLUMNS[0], VALUES["age"])
    curve = Effects(formula, sample_rows(VALUES, formula.columns), 1).curve(0, grid)[:, 0]
    at = {name: np.repeat(cells[:1], len(grid.values)) for name, cells in VALUES.items()}
    p = formula.predict_proba(at | {"age": grid.values})[:, 1]
    np.testing.assert_allclose(expit(curve - curve[0] + logit(p[0])), p)
    assert (grid.weights @ curve, grid.weights.sum()) == pytest.approx((0, 1))


def test_a_drawn_effect_is_centred_although_some_rows_are_not_drawn():
    column = Column("year", "number", codes=(9999.0,))
    values = {"year": np.r_[np.tile(np.arange(2000.0, 2021), 9), [9999] * 20]}
    formula = model(
        lambda g, _: [(0.2, g.coalesce(g.column(0, codes=column.codes), 2010))], columns=[column]
    )
    grid = column_grid(column, values["year"])
    curve = Effects(formula, sample_rows(values, ["year"]), 1).curve(0, grid)[:, 0]
    assert curve[[0, -1]] == pytest.approx([-2, 2], abs=0.01)


def test_a_count_with_one_common_value_has_its_term_but_no_odds_ratio():
    column = Column("falls", "number")
    values = {"falls": np.repeat([0.0, 1, 2, 3, 4], [50, 4, 3, 2, 1])}
    page = table_html(model(lambda _, x: [(0.5, x)], columns=[column]), [column], values)
    assert rows(page, "term")["falls"][0] == "0.5"
    assert not rows(page, "ratio")


def test_a_column_is_marked_by_whether_it_helped_on_new_rows():
    formula = model(lambda g, age, job, seen, dose: [(1, dose), (0.1, g.coalesce(age, 50))])
    page = table_html(formula, refits=[model(plain)], helpful={"dose": True, "age": False})
    assert "Of 2 columns, 1 clearly helped" in page
    assert (page.count("<br>helps on new rows"), page.count("<br>no clear benefit")) == (1, 1)


@pytest.mark.parametrize("n_classes", [6, 12])
def test_each_class_has_its_coefficients_and_a_panel(n_classes):
    scores = [lambda g, *x, k=k: [(k, x[3])] for k in range(n_classes)]
    scores[-1] = lambda g, *x: [(n_classes, x[3])]  # or they would be ordered classes
    labels = [f"class {k}" for k in range(n_classes)]
    page = table_html(model(*scores, labels=labels), y=np.arange(600) % n_classes)
    assert page.count('class="title"') == 6
    if n_classes == 6:
        assert rows(page, "term")["dose"] == ["", "1", "2", "3", "4", "6"]
        assert rows(page, "ratio")["per 1"][:3] == ["", "2.72", "7.39"]
    else:
        assert rows(page, "term")["dose"][0].startswith("class 11: 12, class 10: 10")


def test_users_text_stays_text():
    tag = '<script>"&' * 4
    columns = [c._replace(name=tag + c.name) for c in COLUMNS]
    values = {tag + name: cells for name, cells in VALUES.items()}
    values[tag + "job"] = tag + VALUES["job"]

    def score(g, age, job, seen, dose):
        nurse = g.in_set(job, [tag + "nurse"])
        return [(1, nurse), (1, g.apply("mul", nurse, dose)), (1e-4, seen)]

    for labels in ([tag, "b"], [tag, "b", "c"]):
        page = table_html(model(score, labels=labels, columns=columns), columns, values, positive=0)
        assert "<script" not in page
        assert tag + "dose" in html.unescape(page)


def test_odd_formulas_and_columns_are_still_drawn():
    assert "uses no column" in table_html(model(lambda *_: []))
    values = VALUES | {"dose": np.r_[1e100, VALUES["dose"][1:]], "age": np.full(600, np.nan)}
    values["seen"] = np.linspace(-719162, 2932896, 600)

    def wild(g, *x):
        return [*plain(g, *x), (1, g.apply("square", g.apply("square", x[3])))]

    page = table_html(model(wild), values=values, refits=[model(plain)])
    assert page.count('role="img"') == 4
    assert not re.search(r"\b(nan|inf)\b", page)


def test_an_odds_ratio_names_no_value_of_one_subject():
    column = Column("income", "number")
    incomes = np.r_[np.arange(20.0, 27), 870]  # One of eight subjects holds the top 12% of rows.
    values, groups = {"income": np.repeat(incomes, 20)}, np.repeat(np.arange(8), 20)
    values["income"] += np.tile(np.arange(20) / 100, 8)
    formula = model(lambda g, x: [(0.5, g.apply("ln", x))], columns=[column])
    grid = column_grid(column, values["income"], groups=groups)
    effects = Effects(formula, sample_rows(values, ["income"]), 1)
    [(text, _)] = effects.contrasts(0, column, grid)
    assert max(map(float, text.split(" vs "))) < 27
