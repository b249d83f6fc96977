"""Tables with an ordinary trap in them, from `select` to a prediction."""

import numpy as np
import pandas as pd
import pytest
from select_helpers import exported, predictions, quick, quietly, select_command  # noqa: F401

pytestmark = pytest.mark.slow

ROWS = 200
LOGISTIC = ["LogisticRegression"]
LEVELS = np.random.RandomState(0).randint(100, 4000, ROWS)


def rising(cells):
    return pd.DataFrame({"x": cells, "outcome": np.where(LEVELS > 2000, "high", "low")})


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ([f"R$ {level:,.2f}" for level in LEVELS], "x is in R$"),
        ([f"{level / 40}%" for level in LEVELS], "x is a fraction"),
        (pd.to_timedelta(LEVELS, "s").astype(str), "minutes(x)"),
        (pd.to_datetime(LEVELS, unit="D").strftime("%d%b%Y"), "days(x)"),
    ],
    ids=["currency", "percent", "duration", "date"],
)
def test_a_written_quantity_is_learned_and_the_formula_names_its_unit(cells, words):
    frame = rising(cells)
    result = quietly(frame, classifiers=LOGISTIC, out="m")
    assert result.score.value > 0.9
    assert words in result.model.describe()
    assert exported()(frame).tolist() == result.model.predict(frame).tolist()


def test_the_ends_of_the_calendar_give_a_model_and_a_report(capsys):
    days = ["9999-12-31", "0001-01-01", "2024-01-05", "9999-12-31 23:59:59.999999"]
    frame = rising(LEVELS).assign(until=days * (ROWS // 4))
    status, _, err = select_command(capsys, frame, "--classifiers", *LOGISTIC)
    assert (status, "is not" in err) == (0, False)
    assert (predictions(capsys, "m", "t.csv").prediction == frame.outcome).mean() > 0.9


@pytest.mark.parametrize(
    "classes", [["0", "1", "2"], [0, 1, 2], ["2.1", "2.10", "07"], [False, True], [1, 2.5, "a"]]
)
def test_labels_come_back_as_they_were_given(classes):
    labels = np.array(classes, dtype=object)[LEVELS * len(classes) // 4000]
    frame = rising(LEVELS).assign(outcome=labels)
    predicted = quietly(frame, classifiers=LOGISTIC).model.predict(frame)
    assert set(map(repr, predicted.tolist())) == set(map(repr, classes))
    assert (predicted == labels).mean() > 0.9


def test_oversampled_noise_scores_no_better_than_chance():
    random = np.random.RandomState(0)
    frame = pd.DataFrame(random.normal(size=(330, 4))).assign(outcome=np.arange(330) >= 300)
    frame = pd.concat([frame, *[frame[frame.outcome]] * 9])
    result = quietly(frame, classifiers=["LightGBM"])
    assert result.score.low < 0.5 < result.score.high
    assert any(note.code == "copies" and "270 of the 600" in note for note in result.notes)
