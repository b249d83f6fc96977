from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_study import results, run

HOUR = 3600
ONE = [("DNN", 0.5)]


def lasting(dataset, *hours, **fields):
    return [run(dataset, r, ONE, seconds=h * HOUR, **fields) for r, h in enumerate(hours)]


def statuses(study):
    return {r.dataset: (r.counted, r.verdict) for r in study.retention.itertuples()}


def test_replicates_count_in_order_while_their_sum_fits():
    runs = (
        lasting("exact", 4, 6, 1, 1)
        + lasting("slow", 9, 2, 0.1, 0.1)
        + lasting("quick", 1, 1, 1, 1)
    )
    study = results(runs[::-1], dataset_hours=10, min_completed=2)
    assert statuses(study) == {"exact": (2, "kept"), "slow": (1, "dropped"), "quick": (4, "kept")}
    assert study.runs.groupby("dataset")["replicate"].agg(list).to_dict() == {
        "exact": [0, 1],
        "quick": [0, 1, 2, 3],
    }
    assert (
        study.retention["reason"].iloc[-1] == "1 of 4 count (2 needed): 3 past the budget of 10 h"
    )


def test_a_timed_out_replicate_uses_up_time_without_counting():
    runs = [run("a", 0, ONE, seconds=8 * HOUR, status="timed_out"), *lasting("a", 0, 2, 1)[1:]]
    row = results(runs, dataset_hours=10, min_completed=2).retention.iloc[0]
    assert row[["counted", "timed_out", "over_budget", "verdict"]].tolist() == [1, 1, 1, "dropped"]


def test_a_replicate_of_failed_trials_does_not_count():
    study = results([run("a", 0, [("DNN", None)]), run("a", 1, ONE)])
    assert study.runs["replicate"].tolist() == [1]
    assert "1 had only failed trials" in study.retention["reason"][0]


def test_one_unfinished_dataset_of_three_is_left_out():
    runs = lasting("a", 1, 1, 1, 1) + lasting("b", 1, 1) + lasting("c", 1)
    study = results(runs, min_completed=2)
    assert statuses(study) == {"a": (4, "kept"), "b": (2, "kept"), "c": (1, "unfinished")}
    assert (study.n_missing, set(study.runs["dataset"])) == (5, {"a", "b"})


def test_a_young_study_counts_unfinished_datasets_provisionally():
    runs = lasting("a", 1) + lasting("b", 1) + lasting("spent", 48)
    study = results(runs, replicates=4, min_completed=2, datasets=["a", "b", "spent", "waiting"])
    assert statuses(study) == {
        "a": (1, "provisional"),
        "b": (1, "provisional"),
        "spent": (1, "dropped"),
        "waiting": (0, "unfinished"),
    }


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=2, max_size=6))
@settings(max_examples=15)
def test_agrees_with_a_plain_loop(replicates):
    spent, expected, runs = 0, [], []
    for r, (hours, done) in enumerate(replicates):
        spent += hours
        expected += [r] if done and spent <= 10 else []
        runs.append(
            run("a", r, ONE, seconds=hours * HOUR, status="complete" if done else "timed_out")
        )
    study = results(runs, dataset_hours=10, min_completed=2)
    assert study.runs["replicate"].tolist() == (expected if len(expected) >= 2 else [])


def test_a_dataset_with_fewer_planned_replicates_is_not_missing_any():
    study = results(lasting("a", 1, 1) + lasting("large", 1), fewer_replicates={"large": 1})
    assert study.retention["planned"].tolist() == [2, 1]
    assert study.n_missing == 0
