import pandas as pd
from made_up_study import one_each, results, run

from symclass.analysis import trials

CONSTANT = {"n_predicted": 1}


def test_effort():
    runs = [
        run("a", 0, [("DNN", 0.5, {"seconds": 6}), ("ClaSyCo", 0.9), ("ClaSyCo", None)]),
        run("a", 1, [("ClaSyCo", 0.7), ("ClaSyCo", 0.5, CONSTANT)]),
    ]
    table = trials.effort(results(runs)).set_index("classifier")
    columns = ["percent_of_trials", "percent_of_time", "percent_of_wins", "runs_without_a_trial"]
    assert table.loc["DNN", columns].tolist() == [20, 60, 0, 1]
    assert table.loc["ClaSyCo", [*columns, "constant_trials"]].tolist() == [80, 40, 100, 0, 1]


def test_failures_are_grouped_by_cause_even_in_replicates_that_do_not_count():
    failed = ("DNN", None, {"error": "ValueError: not\nfinite"})
    runs = [run("a", 0, [failed, failed]), run("b", 0, [failed], status="timed_out")]
    assert trials.failures(results(runs)).to_numpy().tolist() == [
        ["all", "DNN", "ValueError: not finite", 3, "a, b"]
    ]


def test_failures_that_differ_only_in_a_long_quotation_have_one_cause():
    errors = [f"The formula '{term * 30}' isn't finite at 'x0'." for term in ("x0 + ", "x1 * ")]
    runs = [run("a", 0, [("DNN", None, {"error": error}) for error in errors])]
    table = trials.failures(results(runs))
    assert table[["cause", "trials"]].to_numpy().tolist() == [
        ["The formula '...' isn't finite at 'x0'.", 2]
    ]


def test_constant_winners_and_lightgbm_on_tiny_data():
    runs = [
        run("tiny", 0, [("LightGBM", 0.5, CONSTANT), ("DNN", 0.5, CONSTANT), ("DNN", 0.9)]),
        run("skewed", 0, [("LightGBM", 0.5, CONSTANT), ("DNN", 0.5)]),
    ]
    table = trials.constant_models(results(runs, {"tiny": {"rows": 32}}))
    assert table[["dataset", "constant_wins", "could_not_split"]].to_numpy().tolist() == [
        ["skewed", 1, False],
        ["tiny", 0, True],
    ]


def test_the_best_formula_is_the_smallest_of_the_best():
    scores_and_sizes = [(0.8, 1), (0.9, 31), (0.9, 7)]
    runs = [
        run(
            "a",
            r,
            [("ClaSyCo", s)],
            formula='"x"',
            formula_score=s,
            formula_nodes=n,
        )
        for r, (s, n) in enumerate(scores_and_sizes)
    ]
    assert trials.best_formulas(results(runs))[["replicate", "nodes"]].to_numpy().tolist() == [
        [2, 7]
    ]


def test_convergence_has_quartiles_by_dataset_and_an_ended_run_keeps_its_last_values():
    runs = [run("a", split, [("ClaSyCo", 1)], "ClaSyCo") for split in range(3)]
    study = results(runs, experiments=one_each(["ClaSyCo"]))
    study.histories = pd.DataFrame(
        [(0, 10, 0.5), (0, 20, 0.6), (1, 10, 0.5), (1, 40, 0.8), (2, 10, 0.2), (2, 40, 1.0)],
        columns=["replicate", "evaluations", "test_score"],
    ).assign(experiment="ClaSyCo", dataset="a")
    curve = trials.convergence(study).set_index("evaluations")
    columns = ["test_score_low", "test_score", "test_score_high"]
    assert curve.loc[10, columns].tolist() == [0.35, 0.5, 0.5]
    assert curve.loc[40, columns].tolist() == [0.7, 0.8, 0.9]
