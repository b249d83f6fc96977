"""Operon as a classifier, for studies."""

from typing import Any, ClassVar

from symclass.classifiers.base.fitting import whole_number
from symclass.classifiers.outside.one_vs_rest import SymbolicOneVsRest


class OperonClf(SymbolicOneVsRest):
    """SymbolicOneVsRest on Operon (Burlacu, Kronberger and Kommenda 2020), which is optional.

    n_pop, n_gens : int
        Trees in each class's population, and generations.
    max_length : int
        The maximum number of nodes in a tree, as Operon counts them.
    optimizer_iterations : int
        Steps of Levenberg and Marquardt's method on each new tree's constants.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **{k: SymbolicOneVsRest._parameter_constraints[k] for k in ("standardize", "random_state")},
        "n_pop": [whole_number(5)],
        "n_gens": [whole_number(1)],
        "max_length": [whole_number(3)],
        "optimizer_iterations": [whole_number(0)],
    }
    class_weight = None

    def __init__(
        self,
        n_pop: int = 110,
        n_gens: int = 110,
        *,
        max_length: int = 30,
        optimizer_iterations: int = 0,
        standardize: bool = True,
        random_state: Any = None,
    ) -> None:
        self.n_pop = n_pop
        self.n_gens = n_gens
        self.max_length = max_length
        self.optimizer_iterations = optimizer_iterations
        self.standardize = standardize
        self.random_state = random_state

    def _new_regressor(self, seed: int) -> Any:
        from pyoperon.sklearn import SymbolicRegressor

        return SymbolicRegressor(
            allowed_symbols="add,sub,mul,aq,tanh,square,fmin,fmax,constant,variable",
            population_size=int(self.n_pop),
            pool_size=int(self.n_pop),
            generations=int(self.n_gens),
            max_length=int(self.max_length),
            initialization_max_length=min(10, int(self.max_length)),
            optimizer_iterations=int(self.optimizer_iterations),
            max_evaluations=2**31 - 1,
            n_threads=1,
            random_state=seed,
        )
