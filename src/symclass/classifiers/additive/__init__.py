"""FormulaClf and PointsClf: stepwise logistic regression over a dictionary of basis functions.

`basis` says what a term can be, and `penalty` what it costs. In each round, `stepwise` takes a
shortlist from `candidates`, chooses among it, and refits with `glm`. `path` then rounds and prunes
the result, or `card` turns it into whole points. The compiled kernels are in `engine.terms`.

One seed must give one formula on every CPU. That is why these modules sum elementwise products
where a matrix product (`@`) would be natural, and take logarithms with the engine's `logs`.
"""
