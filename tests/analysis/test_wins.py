import numpy as np
import pytest
from made_up_study import SIX, one_each, results, run
from scipy import stats

from symclass.analysis import wins
from symclass.analysis.intervals import mean_interval
from symclass.analysis.ranks import Comparison
from symclass.reporting.topics.wins import by_size

TOTAL = "Symbolic total"


@pytest.fixture(scope="module")
def study():
    runs = [
        run("a", 0, [("DNN", 0.6), ("ClaSyCo", 1.0), ("XGBoost", 1.0)]),
        run("a", 1, [("XGBoost", None), ("XGBoost", 0.9), ("XGBoost", 0.9)]),
        run("b", 0, [("GPLearnClf", 0.7), ("DNN", 0.5), ("DNN", 0.8)]),
        run("b", 1, [("ClaSyCo", 0.8), ("GPLearnClf", 0.8), ("DNN", 0.8)]),
        run("three", 0, [("DNN", 0.4), ("DNN", 0.4), ("LightGBM", 0.9)]),
    ]
    return results(runs, {"three": {"classes": 3}})


def binary(table, column):
    selected = table[table["kind"] == "binary"]
    return selected.set_index("classifier")[column].round(3).to_dict()


def test_hand_worked_shares_stand_beside_the_papers(study):
    table = wins.wins(study)
    assert binary(table, "percent") == dict(
        zip([*SIX, TOTAL], [0, 0, 50, 25, 0, 25, 50], strict=True)
    )
    totals = table[table["classifier"] == TOTAL]
    columns = ["wins", "datasets", "runs", "paper_percent", "paper_datasets", "paper_runs"]
    assert totals[columns].to_numpy().tolist() == [
        [2, 2, 4, 32.6, 84, 1653],
        [0, 1, 1, 13.8, 48, 869],
    ]
    assert table["paper_percent"].count() == 2
    assert table.loc[table["kind"] == "multinomial", "low"].isna().all()


@pytest.mark.parametrize(
    ("classifiers", "protocol", "expected"),
    [
        (SIX[:3], "paper", [26.83, 26.06, 47.11]),
        (SIX[:3], "holdout", []),
        ([*SIX, "SVM"], "paper", []),
    ],
)
def test_the_papers_figures_go_only_with_its_own_contests(classifiers, protocol, expected):
    experiments = {"all": {"classifiers": classifiers, "protocol": protocol}}
    table = wins.wins(results([run("a", 0, [("ClaSyCo", 1)])], experiments=experiments))
    assert table["paper_percent"].dropna().tolist() == expected


def test_winners_per_dataset(study):
    row = wins.winners(study).set_index("dataset").loc["a"]
    assert row[["most_wins", "wins_ClaSyCo", "wins_DNN"]].tolist() == ["ClaSyCo, XGBoost", 1, 0]
    assert row["mean_score"] == pytest.approx(0.95)


def test_ties_are_between_classifiers_and_are_listed(study):
    assert wins.ties(study)[["tied", "tied_at_perfect"]].to_numpy().tolist() == [[2, 1], [0, 0]]
    assert wins.tied_runs(study)["tied"].tolist() == [
        "ClaSyCo, XGBoost",
        "ClaSyCo, GPLearnClf, DNN",
    ]
    table = wins.sensitivity(study)
    # ClaSyCo has 1/2 + 1/3 of the four runs, XGBoost 1/2 + 1, the DNN 1 + 1/3, GPLearnClf 1/3.
    assert list(binary(table, "split").values()) == [8.333, 0, 20.833, 37.5, 0, 33.333, 29.167]
    assert list(binary(table, "outright").values()) == [0, 0, 0, 25, 0, 25, 0]


def test_scores_that_differ_only_by_rounding_tie():
    assert (0.9 + 0.8) / 2 != (1.0 + 0.7) / 2
    study = results([run("a", 0, [("DNN", (1.0 + 0.7) / 2), ("ClaSyCo", (0.9 + 0.8) / 2)])])
    assert len(wins.tied_runs(study)) == 1


def test_shares_after_fewer_trials(study):
    table = wins.wins_by_trials(study)
    assert binary(table[table["trials"] == 2], "percent")["GPLearnClf"] == 25
    assert binary(table[table["trials"] == 2], "mean_best_score")["DNN"] == 0.85
    assert binary(table[table["trials"] == 3], "percent") == binary(wins.wins(study), "percent")


def test_duplicates_by_name_or_by_bytes_count_once():
    won = {"cmc": "DNN", "contraceptive": "DNN", "mine": "DNN", "copy": "ClaSyCo", "z": "ClaSyCo"}
    study = results([run(d, 0, [(c, 1)]) for d, c in won.items()], {"copy": {"sha256": "mine"}})
    assert study.duplicates() == [["cmc", "contraceptive"], ["copy", "mine"]]
    table = wins.sensitivity(study)
    assert (binary(table, "percent")["DNN"], binary(table, "merged")["DNN"]) == (60, 50)


def test_intervals_resample_datasets_not_runs():
    runs = [run(f"d{d}", r, [(SIX[5 * (d % 2)], 1)]) for d in range(10) for r in range(20)]
    table = wins.wins(results(runs))
    # Ten coin tosses. Resampling the 200 runs would give 43 to 57.
    expected = stats.ttest_1samp([0, 100] * 5, 0).confidence_interval()
    ends = [binary(table, end)["DNN"] for end in ("low", "high")]
    assert ends == pytest.approx(list(expected), abs=0.001)


def test_mean_interval_is_students_and_reaches_further_on_the_side_of_a_long_tail():
    values = np.random.default_rng(0).exponential(size=60)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval(values)[0] == pytest.approx(low)
    assert high + 0.01 < mean_interval(values)[1] < high + 0.15


def test_wins_by_size_by_hand():
    winners = {"a": ["ClaSyCo", "GPLearnClf"], "b": ["ClaSyCo", "DNN"], "c": ["DNN", "DNN"]}
    runs = [
        run(d, r, [(name, 1)]) for d, selected in winners.items() for r, name in enumerate(selected)
    ]
    rows = {"a": {"rows": 100}, "b": {"rows": 30}, "c": {"rows": 101}}
    study = results(runs, rows)
    table = wins.wins_by_size(Comparison(study)).query("classifier == 'Symbolic total'")
    assert table[["rows", "percent", "datasets", "runs"]].to_numpy().tolist() == [
        ["up to 100", 75, 2, 4],
        ["101 to 250", 0, 1, 2],
    ]
    [finding] = next(by_size(Comparison(study))).findings
    assert "75% on 2 binary datasets of up to 100 rows to 0% on 1 binary dataset of 101" in finding


def test_on_equal_budgets_the_best_test_score_wins_and_equals_share():
    tested = {"ClaSyCo": [0.9, 0.7], "DNN": [0.8, 0.7], "XGBoost": [0.1, 0.7]}
    runs = [
        run("a", r, [(name, 1)], name, score=score)
        for name, scores in tested.items()
        for r, score in enumerate(scores)
    ]
    table = wins.wins_by_size(Comparison(results(runs, experiments=one_each(tested))))
    assert table["percent"].tolist() == pytest.approx([200 / 3, 100 / 6, 100 / 6, 200 / 3])


def test_the_subset_that_matches_the_paper_is_the_cheapest():
    # The paper kept 84 binary datasets. Here a black box wins just the 16 dearest of 100.
    runs = [
        run(f"d{d}", 0, [("DNN" if d < 16 else "ClaSyCo", 1)], cpu_seconds=100.0 - d)
        for d in range(100)
    ]
    total = "classifier == 'Symbolic total'"
    row = wins.matched_wins(results(runs)).query(total).iloc[0]
    assert row[["datasets", "percent", "paper_percent"]].tolist() == [84, 100, 32.6]
    assert wins.wins(results(runs)).query(total)["percent"].tolist() == [84]
    assert wins.matched_wins(results(runs[:83])).empty
