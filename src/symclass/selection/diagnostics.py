"""Diagnostics of the chosen formula: accuracy against size, and how reliable its columns are.

A column that recurs in the folds' formulas may still be noise, because the folds share most of
their training rows. So a column counts as helpful only if it has a significant permutation
importance on the folds' test rows.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from symclass.formulas import Formula
from symclass.search import metrics
from symclass.search.splits import clusters
from symclass.selection.choice import Candidate, Form, SizeScore
from symclass.selection.fits import FittedModel
from symclass.selection.problem import Problem
from symclass.tables.dataset import Dataset

_MIN_STANDARD_ERRORS = 2.5  # for a permutation importance to be significant
_MIN_CORRELATION = 0.7  # Spearman's, at which one column can substitute for another
_N_PERMUTATIONS = 8
# These limits keep the diagnostics quick on large tables.
_MAX_ROWS, _MAX_COLUMNS, _MAX_RANKED_CELLS = 4000, 60, 5_000_000


def formulas_by_size(
    fitted: dict[Candidate, FittedModel], chosen: Candidate | None
) -> dict[int, tuple]:
    """Return the cross-validated AUC, the log loss and the formula for each number of nodes.

    The formulas are the final fits that are sums of terms, the `chosen` formula, and the pruned
    versions of one final fit, which is the chosen one if possible.
    """
    sums = [candidate for candidate in fitted if candidate.form is Form.SUM_OF_TERMS]
    prunable = [item for item in sums if fitted[item].pruned and all(item.size_scores)]
    by_size = {}
    if prunable:
        candidate = chosen if chosen in prunable else prunable[0]
        for nodes, formula in fitted[candidate].pruned:
            in_folds = [_largest_within(scores, nodes) for scores in candidate.size_scores]
            _, auc, log_loss = np.mean(in_folds, axis=0)
            by_size[nodes] = auc, log_loss, formula
    for candidate in [*sums, chosen] if chosen else sums:
        fit, pooled = fitted[candidate], candidate.pooled
        auc, log_loss = metrics.auc(pooled).value, metrics.log_loss(pooled).value
        by_size[fit.n_nodes or 0] = auc, log_loss, fit.formula or fit.pruned[-1][1]
    return by_size


def _largest_within(scores: Sequence[SizeScore], max_nodes: int) -> SizeScore:
    return max((score for score in scores if score.nodes <= max_nodes), default=scores[0])


def _column_names(formula: Formula) -> list[str]:
    return [formula.columns[j] for j in formula.used_columns()]


def stability_table(table: Dataset, formula: Formula, candidate: Candidate) -> pd.DataFrame:
    """Return `Result.stability` for a final formula and the candidate that it came from."""
    refits = [set(_column_names(refit)) for refit in candidate.formulas if refit]
    names = _column_names(formula)
    used, substitutes = set(names), _substitutes(table, names[:_MAX_COLUMNS])
    lines = []
    for name in formula.columns:
        count = sum(name in refit for refit in refits)
        if count or name in used:
            frequency = count / (len(refits) or np.nan)
            lines.append((name, frequency, name in used, substitutes.get(name, [])))
    stability = pd.DataFrame(lines, columns=["column", "frequency", "in_formula", "stand_ins"])
    return stability.sort_values(["frequency", "in_formula"], ascending=False, ignore_index=True)


def _substitutes(table: Dataset, names: Sequence[str]) -> dict[str, list[str]]:
    """Return, for each numeric column in `names`, the columns highly correlated with it."""
    numeric = [column.name for column in table.columns if column.kind != "category"]
    names = [name for name in names if name in numeric]
    if not names:
        return {}
    step = 1 + len(table.train_rows) // min(_MAX_ROWS, _MAX_RANKED_CELLS // len(numeric))
    values = np.column_stack([table.values[name][table.train_rows[::step]] for name in numeric])
    # The dot product of two centred unit vectors of ranks is Spearman's correlation.
    ranks = pd.DataFrame(values, columns=numeric).rank()
    ranks = (ranks - ranks.mean()).fillna(0)
    ranks /= np.sqrt(np.square(ranks).sum()).clip(lower=1e-9)
    substitutes = {}
    for name in names:
        correlations = (ranks[name] @ ranks).abs().drop(name).sort_values(ascending=False)
        substitutes[name] = correlations.index[correlations >= _MIN_CORRELATION].tolist()
    return substitutes


def helpful_columns(problem: Problem, formula: Formula, candidate: Candidate) -> dict[str, bool]:
    """Return whether each column of a final formula has a significant permutation importance.

    The importance is the rise in the out-of-fold log loss of the candidate's formulas. A fold's
    formula may use a correlated substitute instead of the column, so substitutes are permuted too.
    """
    table, names = problem.table, _column_names(formula)
    if not any(candidate.formulas) or len(names) > _MAX_COLUMNS:
        return {}
    substitutes = _substitutes(table, names)
    permuted = [{name} | (set(substitutes.get(name, ())) - set(names)) for name in names]
    scored, rises = [], []
    for refit, fold in zip(candidate.formulas, problem.plan.folds, strict=True):
        if refit:
            scored.append(fold.test[:: 1 + len(fold.test) // _MAX_ROWS])
            rises.append(_loss_rises(problem, refit, scored[-1], permuted))
    rows = np.concatenate(scored)
    groups, is_helpful = clusters(table.dependence, rows), {}
    for name, column_rises in zip(names, np.hstack(rises), strict=True):
        importance, influence = metrics.mean(column_rises, table.weights_of(rows))
        error = metrics.standard_error(influence, groups)
        is_helpful[name] = importance > _MIN_STANDARD_ERRORS * error
    return is_helpful


def _loss_rises(
    problem: Problem, formula: Formula, rows: np.ndarray, permuted: list[set[str]]
) -> np.ndarray:
    """Return the rise in each row's loss when each set of columns is permuted, (sets, rows)."""
    rng = np.random.default_rng(0)
    copies = np.tile(rows, _N_PERMUTATIONS)
    donors = np.concatenate([rng.permutation(rows) for _ in range(_N_PERMUTATIONS)])
    values = problem.table.columns_of(copies)

    def losses(names: set[str]) -> np.ndarray:
        changed = {name: problem.table.values[name][donors] for name in names}
        predictions = problem.predictions(copies, formula.predict_proba(values | changed))
        return metrics.log_losses(predictions).reshape(_N_PERMUTATIONS, -1).mean(axis=0)

    unpermuted, used = losses(set()), set(_column_names(formula))
    rises = np.zeros((len(permuted), len(rows)))
    for position, names in enumerate(permuted):
        if names & used:
            rises[position] = losses(names & used) - unpermuted
    return rises
