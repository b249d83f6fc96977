"""Time the SQL export against the same formula written by hand, and check that it uses an index.

python benchmarks/sql.py
"""

import sqlite3
import time

import duckdb
import numpy as np
import pandas as pd

import symclass
from symclass.formulas.additive import AdditiveModel, Link
from symclass.formulas.graph import Graph
from symclass.model.model import Model
from symclass.model.saving import export
from symclass.tables.loading import load_table

ROWS = 200_000
BY_HAND = """
WITH scores AS (
  SELECT id, -18
    + 0.475 * COALESCE(weight, 75) / POWER(COALESCE(height, 1.7), 2)
    + 0.061 * COALESCE(age, 55)
    + CASE WHEN COALESCE(visits, 3) > 4 THEN 0.8 ELSE 0 END
    + CASE WHEN smoker THEN 2.48 ELSE 0 END
    + CASE WHEN ward = 'north' THEN 1.1 ELSE 0 END AS score
  FROM data
), probabilities AS (SELECT id, 1 / (1 + EXP(-score)) AS p FROM scores)
SELECT id, CASE WHEN p > 0.5 THEN 1 ELSE 0 END AS prediction, 1 - p AS probability_0,
  p AS probability_1
FROM probabilities
"""


def patients(rows):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "weight": rng.normal(75, 12, rows).round(1),
            "height": rng.normal(1.7, 0.1, rows).round(2),
            "age": np.where(rng.random(rows) < 0.05, np.nan, rng.integers(20, 90, rows)),
            "visits": rng.poisson(3, rows),
            "smoker": rng.random(rows) < 0.3,
            "ward": rng.choice(["east", "north", "south", "west"], rows),
        }
    )


def five_terms():
    """The formula of BY_HAND, under the schema that `select` would infer."""
    schema = load_table(patients(2000).assign(y=np.arange(2000) % 2), "y").schema
    graph = Graph()
    weight, height, age, visits, smoker = (
        graph.coalesce(graph.column(j), imputed) for j, imputed in enumerate([75, 1.7, 55, 3, 0])
    )
    ward = graph.column(5, dict.fromkeys(["east", "north", "south", "west"], 0.25))
    terms = [
        graph.apply("over", weight, graph.apply("square", height)),
        age,
        graph.apply("greater", visits, graph.constant(4)),
        smoker,
        graph.in_set(ward, ["north"]),
    ]
    names, kinds = zip(*((c.name, c.value_kind) for c in schema.predictors), strict=True)
    like = graph.formula([], [0, 1], names, kinds=kinds)
    coefficients = [0.475, 0.061, 0.8, 2.48, 1.1]
    formula = AdditiveModel.build(graph, terms, coefficients, [-18], Link.logistic(), like)
    return Model(schema, [0, 1], "FormulaClf", {}, None, formula)


def seconds(run):
    times = []
    for _ in range(7):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times)


def main():
    table, model = patients(ROWS), five_terms()
    lite, duck = sqlite3.connect(":memory:"), duckdb.connect(config={"threads": 1})
    table.to_sql("data", lite, index=False)
    duck.from_df(table).create("data")
    print(f"symclass {symclass.__version__}, {ROWS:,} rows, CPU seconds")
    print("database  dialect  lines  exported  by hand  ratio  lookup")
    for name, database in ("sqlite", lite), ("duckdb", duck):
        database.execute("CREATE INDEX by_id ON data (id)")
        for dialect in None, name:
            query = export(model, "sql", dialect=dialect, copy=["id"]).decode()
            ours, theirs = (
                [row[3] for row in database.execute(sql).fetchall()] for sql in (query, BY_HAND)
            )
            np.testing.assert_allclose(ours, theirs, atol=1e-12)
            exported, by_hand = (
                seconds(lambda sql=sql, database=database: database.execute(sql).fetchall())
                for sql in (query, BY_HAND)
            )
            database.execute(f"CREATE VIEW scored AS {query}")
            explain = "EXPLAIN QUERY PLAN" if database is lite else "EXPLAIN ANALYZE"
            plan = str(database.execute(f"{explain} SELECT * FROM scored WHERE id = 7").fetchall())
            database.execute("DROP VIEW scored")
            lookup = "index" if "USING INDEX" in plan or "Index Scan" in plan else "scan"
            lines = sum(not line.startswith("--") for line in query.splitlines())
            print(
                f"{name:8}  {dialect or 'default':7}  {lines:5}  {exported:8.3f}  {by_hand:7.3f}  "
                f"{exported / by_hand:5.2f}  {lookup}"
            )


if __name__ == "__main__":
    main()
