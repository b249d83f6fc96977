"""Time every command and every public estimator, each as a ratio to a reference in the same run.

    python benchmarks/interfaces.py                       all parts
    python benchmarks/interfaces.py predict verbs         some of: predict verbs estimators compile
    python benchmarks/interfaces.py verbs --tables wide   some of the generated tables

All times are CPU times on one thread, and the results are printed as Markdown. A command is timed
as a whole process, imports included, and so is its reference. It needs Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from gplearn.genetic import SymbolicRegressor
from sklearn.base import clone
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import symclass
from symclass.model.saving import export

# Rows, columns, classes, and the number of categories in each of the last four columns.
TABLES = {
    "small": (500, 10, 2, 0),
    "long": (100_000, 10, 2, 0),
    "wide": (300, 2_000, 2, 0),
    "categories": (10_000, 10, 2, 200),
    "classes": (2_000, 10, 10, 0),
}
PREDICTED_ROWS = 1_000_000
# These keep the slow estimators short. The others run with their defaults.
GENETIC_BUDGET = {"n_pop": 100, "n_gens": 20}
BUDGETS = {"CartesianClf": {"maxiter": 500}, "DNNClf": {"max_iter": 5}}
SELECT = {"classifiers": ["FormulaClf"], "jobs": 1, "verbose": False}

SYMCLASS = [sys.executable, "-c", "import sys, symclass.cli; sys.exit(symclass.cli.main())"]
READ_CSV = [sys.executable, "-c", "import sys, pandas; pandas.read_csv(sys.argv[1])"]
FIT_XGBOOST = [
    sys.executable,
    "-c",
    """
import sys, pandas, xgboost
X = pandas.read_csv(sys.argv[1])
y = X.pop("y")
X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
xgboost.XGBClassifier(n_jobs=1, enable_categorical=True).fit(X, y)
""",
]


def generated(n_rows, n_columns, n_classes, n_categories):
    """Return a table whose label, y, depends on four numbers and on any last category."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    scores = X[:, :4] @ rng.normal(size=(4, n_classes)) + rng.gumbel(size=(n_rows, n_classes))
    table = pd.DataFrame((50 + 10 * X).round(3)).add_prefix("x")
    if n_categories:
        names = np.array([f"c{number}" for number in range(n_categories)])
        for name in table.columns[-4:]:
            categories = rng.integers(n_categories, size=n_rows)
            table[name] = pd.Categorical(names[categories])
        scores[:, 0] += categories % 2
    return table.assign(y=scores.argmax(axis=1))


def call_seconds(function, *arguments, **keywords):
    """Return a call's CPU time. A quick call is repeated for 0.2 seconds, and the best is taken."""
    times = []
    while sum(times) < 0.2:
        start = time.process_time()
        function(*arguments, **keywords)
        times.append(time.process_time() - start)
    return min(times)


def process_seconds(*command, repeats=1, **variables):
    """Return a command's least CPU time, with these environment `variables`."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} | variables
    times = []
    for _ in range(repeats):
        before = os.times()
        done = subprocess.run(list(map(str, command)), env=environment, capture_output=True)
        after = os.times()
        if done.returncode:
            sys.exit(done.stderr.decode())
        user = after.children_user - before.children_user
        times.append(user + after.children_system - before.children_system)
    return min(times)


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{1000 * seconds:.2g} ms"


def ratio(seconds, reference):
    times = seconds / reference
    return f"{times:.0f}x" if times >= 10 else f"{times:.2g}x"


def compared(seconds, reference):
    return f"{ratio(seconds, reference)} ({duration(seconds)})"


def print_table(title, columns):
    """Print a Markdown table, given each column's cells by the name of their row."""
    table = pd.DataFrame(columns).fillna("")
    print(f"\n## {title}\n")
    for cells in [["", *table], ["---"] * (1 + table.shape[1]), *table.itertuples()]:
        print("| " + " | ".join(cells) + " |", flush=True)


def xgboost():
    return XGBClassifier(n_jobs=1, enable_categorical=True)


def time_predict(_tables):
    """Time `symclass predict` on a long file, and `predict_proba` on one row."""
    long_file, one_row = {}, {}
    for kind, n_categories in {"10 numbers": 0, "6 numbers, 4 categories": 5}.items():
        table = generated(PREDICTED_ROWS, 10, 2, n_categories)
        training = table[:3000]
        model = symclass.select(training, "y", **SELECT).model
        symclass.save_model(model, "model", force=True)
        X = table.drop(columns="y")
        X.to_csv("new.csv", index=False)

        reference = process_seconds(*READ_CSV, "new.csv", repeats=3)
        predict = [*SYMCLASS, "predict", "model", "new.csv", "--out", "out.csv", "--force"]
        long_file[kind] = {
            "a process that runs `pandas.read_csv`": duration(reference),
            "the `read_csv` call within it": duration(call_seconds(pd.read_csv, "new.csv")),
            "`symclass predict`": compared(process_seconds(*predict, repeats=3), reference),
            "with `--reasons 3`": compared(
                process_seconds(*predict, "--reasons", 3, repeats=3), reference
            ),
        }

        row = X[:1]
        trees = xgboost().fit(X[: len(training)], training.y)
        reference = call_seconds(trees.predict_proba, row)
        [record] = row.to_dict("records")
        one_row[kind] = {
            "XGBoost, a DataFrame": duration(reference),
            "symclass, a DataFrame": compared(call_seconds(model.predict_proba, row), reference),
            "symclass, a dict": compared(call_seconds(model.predict_proba, record), reference),
        }
    print_table(f"Predicting a CSV file of {PREDICTED_ROWS:,} rows", long_file)
    print_table("`predict_proba` on one row", one_row)


def time_verbs(tables):
    """Time each verb from the command line, and from Python. `select` searches with FormulaClf."""
    commands, calls = {}, {}
    symclass.select(generated(*TABLES["small"]), "y", **SELECT)  # This loads the compiled engine.
    for name, table in tables.items():
        table.to_csv("table.csv", index=False)
        read = process_seconds(*READ_CSV, "table.csv", repeats=2)
        fit = process_seconds(*FIT_XGBOOST, "table.csv")
        commands[name] = {"reference: `read_csv`": duration(read), "reference: fit": duration(fit)}
        for words in [
            "inspect table.csv --target y",
            "select table.csv --target y --classifiers FormulaClf --jobs 1 --out model",
            "predict model table.csv --out out.csv",
            "export model --to sql",
            "evaluate model table.csv",
            "update model table.csv --refit intercept --out updated",
        ]:
            verb = words.split()[0]
            seconds = process_seconds(*SYMCLASS, *words.split(), "--force")
            label, reference = (
                ("fit", fit) if verb in ("select", "update") else ("`read_csv`", read)
            )
            commands[name][f"`{verb}` / {label}"] = compared(seconds, reference)

        X, trees, model = table.drop(columns="y"), xgboost(), symclass.load_model("model")
        references = {"fit": call_seconds(trees.fit, X, table.y)}
        references["predict"] = call_seconds(trees.predict_proba, X)
        calls[name] = {f"reference: {key}": duration(value) for key, value in references.items()}
        for verb, label, call in [
            ("inspect", "fit", partial(symclass.inspect, table, "y")),
            ("select", "fit", partial(symclass.select, table, "y", **SELECT)),
            ("predict_proba", "predict", partial(model.predict_proba, X)),
            ("reasons", "predict", partial(model.reasons, X)),
            ("export", "predict", partial(export, model, "sql")),
            ("evaluate", "predict", partial(evaluate_in_full, model, table)),
            ("update", "fit", partial(symclass.update, model, table, verbose=False)),
        ]:
            calls[name][f"`{verb}` / {label}"] = compared(call_seconds(call), references[label])
    print_table("Commands, against processes that read the file or also fit XGBoost", commands)
    print_table("Python calls on a DataFrame, against XGBoost's fit or predict_proba", calls)


def evaluate_in_full(model, table):
    """Scores and intervals are computed on demand, so the evaluation is also printed."""
    return str(symclass.evaluate(model, table))


def estimators():
    """Yield every public estimator, seeded and with its budget."""
    for name in symclass.__all__:
        kind = getattr(symclass, name)
        if name == "SymbolicOneVsRest":
            yield kind(SymbolicRegressor(population_size=100, generations=3), random_state=0)
        elif hasattr(kind, "fit"):
            budget = GENETIC_BUDGET if "n_gens" in kind().get_params() else BUDGETS.get(name, {})
            yield kind(random_state=0, **budget)


def time_estimators(tables):
    """Time `fit` and `predict_proba`. Estimators that take only numbers get one-hot columns."""
    fits, predictions = {}, {}
    warm_up = generated(*TABLES["small"])[:100]
    for estimator in estimators():  # This loads the compiled engine, and any other library.
        estimator.fit(warm_up.drop(columns="y"), warm_up.y)
    for name, table in tables.items():
        X, y, trees = table.drop(columns="y"), table.y, xgboost()
        fit = call_seconds(trees.fit, X, y)
        predict = call_seconds(trees.predict_proba, X)
        fits[name], predictions[name] = {"XGBoost": duration(fit)}, {"XGBoost": duration(predict)}
        for estimator in estimators():
            label = type(estimator).__name__
            if label == "PointsClf" and y.nunique() > 2:
                continue  # A points card has two classes.
            takes_categories = label in ("FormulaClf", "PointsClf")
            inputs = X if takes_categories else pd.get_dummies(X, dtype=float)
            fitted = clone(estimator)
            fits[name][label] = compared(call_seconds(fitted.fit, inputs, y), fit)
            predictions[name][label] = compared(call_seconds(fitted.predict_proba, inputs), predict)
    print_table("`fit`, against XGBoost's", fits)
    print_table("`predict_proba` on the training rows, against XGBoost's", predictions)


def time_compilation(_tables):
    """Time the first run after installing, which compiles the engine, and then the second."""
    generated(*TABLES["small"]).to_csv("table.csv", index=False)
    fit = (
        "import sys, pandas, symclass; X = pandas.read_csv('table.csv'); y = X.pop('y'); "
        "getattr(symclass, sys.argv[1])().fit(X, y)"
    )
    select = "select table.csv --target y --jobs 1 --out model --force"
    reference = process_seconds(*FIT_XGBOOST, "table.csv")
    runs = {"first run": {}, "second run": {}}
    for label, command in {
        "`symclass select`": [*SYMCLASS, *select.split()],
        "`ClaSyCo().fit`": [sys.executable, "-c", fit, "ClaSyCo"],
    }.items():
        with tempfile.TemporaryDirectory() as empty:
            for cells in runs.values():
                cells[label] = compared(process_seconds(*command, NUMBA_CACHE_DIR=empty), reference)
    print_table(
        f"With an empty cache, against a process that fits XGBoost ({duration(reference)})", runs
    )


PARTS = {
    "predict": time_predict,
    "verbs": time_verbs,
    "estimators": time_estimators,
    "compile": time_compilation,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    options = parser.parse_args()
    if not set(options.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    tables = {name: generated(*TABLES[name]) for name in options.tables}
    warnings.simplefilter("ignore")
    # The parts work in a temporary folder, where a relative PYTHONPATH would find nothing.
    os.environ["PYTHONPATH"] = str(Path(symclass.__file__).resolve().parents[1])
    with tempfile.TemporaryDirectory() as folder, chdir(folder), threadpool_limits(1):
        for part in options.parts or PARTS:
            PARTS[part](tables)


if __name__ == "__main__":
    main()
