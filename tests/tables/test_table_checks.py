"""Notes on what would mislead: each is given when it should be, and not on ordinary rows."""

import numpy as np
import pandas as pd
import pytest
from table_helpers import around, assert_note, codes, left_out, load, new_rows

from symclass.tables.loading import load_table


def noise(rows=200, seed=0):
    random = np.random.RandomState(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)).round(2), columns=list("abc"))
    return frame.assign(y=random.permutation(rows) % 2)


def patients(rows, seed):
    random = np.random.RandomState(seed)
    return pd.DataFrame(
        {
            "height": random.normal(1.7, 0.1, rows).round(2),
            "weight": random.normal(75, 12, rows).round(1),
            "income": random.lognormal(10, 1, rows).round(),
            "change": random.standard_t(4, rows),
            "glucose": np.where(random.rand(rows) < 0.3, np.nan, random.normal(5, 1, rows)),
            "shift": random.choice(["day", "night"], rows),
            "town": [f"t{n}" for n in random.zipf(2, rows)],
            "smoker": random.choice(["yes", "no"], rows),
            "seen": np.datetime64("2020-01-01") + random.randint(0, 365, rows) + 30 * seed,
            "y": random.randint(0, 2, rows),
        }
    )


@pytest.fixture(scope="module")
def trained():
    return load_table(patients(600, seed=0), "y")


def drift(table, frame):
    return new_rows(table, frame, list(table.values)).notes


def test_ordinary_new_rows_are_quiet(trained):
    assert not left_out(trained)
    for seed, rows in enumerate([1, 2, 5, 20, 100, 2000] * 4, start=1):
        assert drift(trained, patients(rows, seed)) == []
    frame = patients(200, seed=1)
    frame.loc[0, ["height", "town", "weight"]] = [2.2, "t1000", np.nan]
    assert drift(trained, frame) == []


MISSING, UNSEEN, RANGE = "more_missing", "unseen_category", "out_of_range"


@pytest.mark.parametrize(
    ("name", "change", "code", "facts"),
    [
        ("height", lambda old: np.nan, MISSING, ["(200 of 200)", " 0%"]),
        ("glucose", lambda old: np.nan, MISSING, ["(200 of 200)", " 3"]),
        ("shift", lambda old: old.mask(old.index < 80), MISSING, ["40%"]),
        ("shift", lambda old: old.map({"day": "AM", "night": "PM"}), UNSEEN, ["100%"]),
        ("shift", lambda old: old.mask(old.index < 50, "N"), UNSEEN, ["'N'", "25%"]),
        ("town", lambda old: "x" + old, UNSEEN, ["100%"]),
        ("shift", lambda old: old.mask(old.index == 7, "nihgt"), UNSEEN, ["'nihgt'"]),
        ("height", lambda old: old * 100, RANGE, ["(200 of 200)"]),
        ("height", lambda old: old.mask(old.index < 60, old * 100), RANGE, ["30%"]),
        ("height", lambda old: old.mask(old.index == 7, 175), RANGE, [" 175 ", "0.5%"]),
        ("weight", lambda old: old.mask(old.index == 7, 0.075), RANGE, [" 0.075 ", "0.5%"]),
        ("weight", lambda old: old * 2.2, RANGE, ["unit"]),
        ("income", lambda old: old / 1000, RANGE, ["unit"]),
        ("change", lambda old: old / 100, RANGE, ["unit"]),
        ("seen", lambda old: old - pd.DateOffset(years=100), RANGE, [" 1920-"]),
    ],
)
def test_a_changed_column_is_named_with_its_proportion_of_rows(trained, name, change, code, facts):
    frame = patients(200, seed=1)
    [note] = drift(trained, frame.assign(**{name: change(frame[name])}))
    assert_note(note, code, *facts)
    assert note.column == name


def test_a_row_of_dashes_is_pointed_out():
    rows = new_rows(load(["a", "b"]), {"x": ["a", "-"], "z": ["0.5", "n/a"]}, ["x", "z"])
    [note] = rows.notes
    assert_note(note, "blank_row", "row 2")


@pytest.mark.parametrize("far", [500, -500])
def test_a_far_cell_is_named(far):
    cells = np.random.RandomState(0).normal(1, 0.3, 60).round(2)
    cells[41] = far
    (note,) = load(cells).notes
    assert_note(note, "outlier", "'x'", f" {far} ", "row 42", "0.23", "1.68")


def test_a_long_tail_is_no_far_cell():
    assert load(np.random.RandomState(0).lognormal(0, 2, 500), rows=500).notes == []


def test_oversampled_rows_are_known_by_their_originals():
    frame = noise()
    originals = np.r_[np.arange(200), np.flatnonzero(frame.y)[:30].repeat(3)]
    table = load_table(frame.iloc[originals], "y")
    assert table.groups.tolist() == originals.tolist()
    assert_note(table.notes[0], "copies", "90 of", "290")


def test_rows_that_are_equal_by_chance_are_no_copies():
    table = load_table((noise(3000) * [4, 1, 1, 1]).round(), "y")
    assert (table.groups, table.notes) == (None, [])


def test_training_rows_in_the_test_table_are_pointed_out():
    test = pd.concat([noise(50, seed=1), noise()[:20]])
    assert_note(load_table(noise(), "y", test=test).notes[0], "test_overlap", "20 ", "70")
    assert load_table(noise(), "y", test=noise(50, seed=1)).notes == []


@pytest.mark.parametrize("name", ["patient_id", "Subject", "customerID", "Account No."])
@pytest.mark.parametrize("form", [int, "P{}".format])
def test_a_repeated_identifier_is_left_out_and_keeps_its_rows_together(name, form):
    cells = [form(n // 4) for n in range(60)]
    table = load(cells, name, independent=True)
    assert (left_out(table), table.groups) == ([name], None)
    recognised = load(cells, name)
    assert recognised.groups.tolist() == [n // 4 for n in range(60)]
    assert (left_out(recognised), codes(recognised)) == ([name], ["group"])
    assert load(cells, name, group=name).groups.tolist() == [n // 4 for n in range(60)]


def test_groups_under_any_name_are_known_by_their_labels():
    frame = noise().assign(litter=np.arange(200) // 4, y=noise(50).y.to_numpy().repeat(4))
    assert load_table(frame, "y").schema.name_of("group") == "litter"


@pytest.mark.parametrize(
    "leak",
    [
        lambda frame: frame.y.map({0: "paid", 1: "written off"}),
        lambda frame: frame.a.abs() * frame.y,
        lambda frame: frame.a.where(frame.y == 1),
    ],
)
def test_a_column_that_gives_the_label_away_is_named(leak):
    (note,) = load_table(noise().assign(closed=leak), "y").notes
    assert_note(note, "leak", "'closed'", "the label")


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("proportion", [1, 0.9])
def test_a_column_that_gives_away_nearly_all_of_one_class_is_named(n_classes, proportion):
    frame = noise(600).assign(y=np.arange(600) % n_classes)
    known = (frame.y == 1) & (np.random.default_rng(0).random(600) < proportion)
    for cells in frame.a.where(known), np.where(known, "yes", "no"), frame.a + 20 * known:
        (note,) = load_table(frame.assign(closed=cells), "y").notes
        assert (note.code, note.column, note.severity) == ("leak", "closed", "warning")


def test_a_strong_predictor_is_no_leak():
    assert load_table(noise().assign(a=lambda frame: frame.a + 2.5 * frame.y), "y").notes == []


def test_two_words_for_yes_among_the_labels_are_pointed_out():
    frame = around([1, 2]).assign(y=["yes", "no", "Y"] * 20)
    assert_note(load_table(frame, "y").notes[0], "synonym_labels", "'Y'", "'yes'")
