"""The public functions: `select`, `inspect`, `evaluate`, `update`, `save_model` and `load_model`.

Each checks its output paths, reads its input, calls the package that does the work, and saves the
result. Those packages are imported late, so that a refusal does not wait for slow libraries.
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from symclass._files import check_output, output_file
from symclass.errors import TableError, option
from symclass.model.model import Model, model_of
from symclass.model.predictions import write_csv
from symclass.model.saving import Report, save, save_report, save_somewhere
from symclass.model.store import MODEL_FILE, load_model
from symclass.selection.interrupts import Interrupts
from symclass.selection.options import COLUMNS, Options, options_under
from symclass.tables.dataset import Inspection
from symclass.tables.io import RawTable, open_table
from symclass.tables.loading import load_table
from symclass.tables.notes import note

if TYPE_CHECKING:
    from symclass.selection.result import Result
    from symclass.validation.evaluate import Evaluation

__all__ = ["evaluate", "inspect", "load_model", "save_model", "select", "update"]

P = ParamSpec("P")
T = TypeVar("T")


def _parameters_of(source: Callable[P, Any]) -> Callable[[Callable[..., T]], Callable[P, T]]:
    """Show a function with the parameters of `source`, in `help` and to editors."""

    def decorate(function: Any) -> Any:
        returned = signature(function).return_annotation
        function.__signature__ = signature(source).replace(return_annotation=returned)
        return function

    return decorate


@_parameters_of(Options)
def select(table: Any, target: str, **keywords: Any) -> "Result":
    """Find the most accurate classifier for a table, and the best short formula.

    Several classifiers are compared by cross-validation, and combined if that helps. The result
    holds the model and its out-of-sample scores. If the table or an option cannot be used, a
    ValueError says why.

    Parameters
    ----------
    table, encoding : file or DataFrame, str
        The training rows, and the character encoding if they are in a text file.
    target : column
        The column that holds the classes to predict.
    out, force : folder, bool
        Where to save the model, its report and formula.py. `force` replaces a model that is there.
    columns : file or dict
        The columns' types, roles, labels and units, as `inspect` writes them. Whatever is left out
        is inferred.
    metric : "log_loss", "auc", "balanced_accuracy" or "accuracy"
        What the search optimises.
    class_weight : "balanced" or None
        Train as if all classes were equally common. The probabilities are then not calibrated.
    group, time : column
        Validate on unseen values of `group`, such as new patients, or on rows that are later by
        `time`.
    test : file or DataFrame
        A separate table to score on. It is never trained on.
    independent : bool
        Split rows at random, even if they look like repeated subjects or a time series.
    predictions : file
        A CSV file to write, with each row's line number, label and out-of-sample probabilities.
    positive : label
        Which of two classes is the event of interest. By default it is 1, true or yes, or else the
        rarer class.
    threshold : float
        Predict the positive class from this probability up. By default the threshold is that
        class's proportion of the rows.
    costs : (miss, alarm)
        The costs of a missed positive and of a false alarm. They set the threshold.
    weight : column
        Sampling weights, which every fit and score uses.
    by : column
        Also give the scores for each value of this column.
    ordered : labels
        The classes from lowest to highest. The formula is then ordinal, with one score for all.
    points : int
        Make the formula a points card with at most this many conditions.
    include : columns
        Columns that the formula must use.
    max_nodes : int
        The formula's largest size, counting columns, numbers and operations. The model may still
        be a black box.
    increasing, decreasing : columns
        Monotonic constraints. As these columns grow, the probability of the positive class may
        only rise, or only fall.
    classifiers : names
        The classifiers that the model and the formula may use. An `Entry` may replace a name.
    trials : int
        Also run an Optuna search of this many trials, with at least one for each classifier. If
        `classifiers` is given, the search replaces the fixed portfolio of settings.
    plan : "folds", "holdout" or ValidationPlan
        Score by cross-validation, or on a held-out fifth of the rows. By default only a large
        table gets a hold-out.
    time_limit : seconds
        A limit for the whole call, including the final fits and the report.
    jobs, seed : int
        The number of processes, and the random seed. Without a time limit, a seed gives the same
        result for any number of processes.
    ignore, categorical : columns
        Columns to leave out, and columns to read as categories whatever they hold.
    keep : columns
        Columns to use unchanged as predictors, even if they are `group` or `time`, look like
        identifiers, or hold missing-value codes such as 999.
    verbose : bool
        Write notes and a progress bar to standard error.

    Examples
    --------
    >>> import symclass
    >>> from sklearn.datasets import load_wine
    >>> table = load_wine(as_frame=True).frame
    >>> result = symclass.select(table, "target", classifiers=["FormulaClf"], trials=1)
    >>> result.scores["auc"].value > 0.9
    True
    """
    options = Options(table, target, **keywords)
    out = _output_folder(options.out, options.force)
    if options.predictions is not None:
        if out and Path(options.predictions).resolve().is_relative_to(out.resolve()):
            raise TableError(
                f"The file of {option('predictions')} holds data on single rows, so it must not "
                "be in the model's folder, which is meant for sharing."
            )
        _check_output_file(options.predictions, "predictions", [table, options.test], options.force)
    dataset = load_table(
        table,
        target,
        monotonic=[*options.increasing, *options.decreasing],
        by=options.by,
        test=options.test,
        encoding=options.encoding,
        **{field.name: getattr(options, field.name) for field in options_under(COLUMNS)},
    )
    options.table = options.test = None  # The options are sent to workers, which need neither.

    from symclass.selection.eligibility import eligible_classifiers
    from symclass.selection.problem import new_problem
    from symclass.selection.run import run_selection

    problem = new_problem(dataset, options)
    if options.verbose:
        for remark in dataset.notes:
            print(f"Note: {remark}", file=sys.stderr)
    eligible = eligible_classifiers(problem)
    with Interrupts(saved=out is not None, verbose=options.verbose) as interrupts:
        result = run_selection(problem, eligible, interrupts)
        if options.predictions is not None:
            try:
                with output_file(Path(options.predictions)) as file:
                    write_csv(file, result.predictions)
            except OSError as error:  # The model must still be saved.
                result.result_notes.append(note("not_saved", problem=error))
                warnings.warn(str(error), stacklevel=2)
        if out:
            report = partial(_selection_report, result)
            result.folder = save_somewhere(
                result.model, report, out, options.force, result.result_notes
            )
            interrupts.result = result
            if interrupts.terminated:
                print(f"Terminated. The model is saved in {result.folder}.", file=sys.stderr)
    return result


def inspect(
    table: Any, target: str, *, out: str | Path | None = None, force: bool = False, **options: Any
) -> Inspection:
    """Show how `select` would read and use each column of a table, and why.

    Parameters
    ----------
    table, target : file or DataFrame, column
        As in `select`.
    out, force : file, bool
        A YAML file to write, which you can edit and pass to `select` as `columns`. `force`
        overwrites an existing file.
    options : keywords
        The options of `select` that concern columns: `columns`, `group`, `time`, `independent`,
        `weight`, `ignore`, `categorical`, `keep` and `encoding`.

    Examples
    --------
    >>> import symclass
    >>> doses = ["5 mg", "10 mg", "20 mg", "40 mg"]
    >>> table = {"row": range(40), "dose": doses * 10, "y": [0, 1] * 20}
    >>> symclass.inspect(table, "y").columns[["column", "type", "role"]]
      column    type       role
    0    row  number     ignore
    1   dose  number  predictor
    """
    if out is not None:
        _check_output_file(out, "out", [table], force)
    dataset = load_table(table, target, **options)
    if out is not None:
        with output_file(Path(out)) as file:
            file.write(dataset.schema.to_yaml())
    return Inspection(dataset)


def save_model(selection: Any, out: str | Path, *, force: bool = False) -> None:
    """Save the result of `select`, a model, or a fitted symbolic estimator, for `load_model`.

    formula.py and columns.yaml are written too. A result of `select` also gets its report.

    Parameters
    ----------
    selection : Result, Model or estimator
        What to save.
    out, force : folder, bool
        A new or empty folder. With `force`, an earlier model's files in it are replaced, and any
        other files are left alone.

    Examples
    --------
    >>> import symclass
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> symclass.save_model(symclass.FormulaClf(random_state=0).fit(X, y), "wine")
    >>> symclass.load_model("wine").predict_proba(X).shape
    (178, 3)
    """
    check_output(Path(out), force, folder=True)
    if hasattr(selection, "result_notes"):  # Importing Result to check for it would load Optuna.
        _save(selection.model, partial(_selection_report, selection), Path(out), force)
    else:
        model = selection if isinstance(selection, Model) else model_of(selection)
        _save(model, None, Path(out), force)


def evaluate(
    model: Model | str | Path,
    table: Any,
    *,
    out: str | Path | None = None,
    formula: bool = False,
    by: str | None = None,
    group: str | None = None,
    weight: str | None = None,
    against: Model | str | Path | None = None,
    encoding: str = "utf-8",
    force: bool = False,
) -> "Evaluation":
    """Score a saved model on a new table, and measure how far the table has drifted.

    Scores need the model's target column. Without it, only drift from the training rows is
    measured.

    Parameters
    ----------
    model : Model or folder
        A model from `select`, `update` or `save_model`, saved by any release.
    table, encoding : file or DataFrame, str
        The new rows, and the character encoding if they are in a text file.
    out, force : folder, bool
        Where to write the report. `force` replaces a report there.
    formula : bool
        Evaluate the formula instead of the model, if the two differ.
    by : column
        Also give the scores for each value of this column.
    group, weight : column
        A column of groups, such as patients, for cluster-robust intervals, and a column of sampling
        weights. By default these are the same columns as in training, if the new table has them.
    against : Model or folder
        Another model of the same classes, to compare with on the same rows.

    Examples
    --------
    >>> import symclass
    >>> from sklearn.datasets import load_breast_cancer
    >>> table = load_breast_cancer(as_frame=True).frame
    >>> model = symclass.select(table[::2], "target", classifiers=["FormulaClf"]).model
    >>> symclass.evaluate(model, table[1::2]).scores["auc"].value > 0.95
    True
    """
    from symclass.validation.evaluate import evaluate_model

    folder = _output_folder(out, force)
    if folder and (folder / MODEL_FILE).exists():
        raise TableError(f"{out} holds a model and its report; choose another {option('out')}.")
    model = _as_model(model)
    other = None if against is None else _as_model(against)
    rows = _open_new_table(model, table, encoding)
    evaluation = evaluate_model(model, rows, formula, other, by=by, group=group, weight=weight)
    if folder:
        save_report(partial(_evaluation_report, evaluation, model), folder)
        evaluation.folder = folder
    return evaluation


def update(
    model: Model | str | Path,
    table: Any,
    *,
    refit: str = "intercept",
    out: str | Path | None = None,
    by: str | None = None,
    group: str | None = None,
    weight: str | None = None,
    encoding: str = "utf-8",
    force: bool = False,
    verbose: bool = True,
) -> Model:
    """Refit a saved model to a new labelled table, and return a model with the same terms.

    Parameters
    ----------
    model, table, encoding, by, group, weight : as in `evaluate`
        The old model, the new rows, and how to read and score them.
    refit : "intercept", "slope" or "coefficients"
        "intercept" shifts the log odds to match the new rate of each class. "slope" also rescales
        them. "coefficients" refits each coefficient of the formula. A points card keeps its
        conditions.
    out, force : folder, bool
        Where to save the new model and a report of the update. `force` replaces a model there.
    verbose : bool
        Print what has changed, and the cross-validated gain.

    Examples
    --------
    >>> import symclass
    >>> from sklearn.datasets import load_breast_cancer
    >>> table = load_breast_cancer(as_frame=True).frame
    >>> model = symclass.select(table[::2], "target", classifiers=["FormulaClf"]).model
    >>> symclass.update(model, table[1::2], refit="slope", verbose=False).classes
    [0, 1]
    """
    from symclass.validation.update import update_model

    if (
        out is not None
        and not isinstance(model, Model)
        and Path(model).resolve() == Path(out).resolve()
    ):
        raise TableError(
            f"An update leaves the old model as it is; choose another {option('out')}."
        )
    folder = _output_folder(out, force)
    model = _as_model(model)
    rows = _open_new_table(model, table, encoding)
    updated, evaluation = update_model(model, rows, refit, by=by, group=group, weight=weight)
    if verbose:
        print(evaluation)
    if folder:
        _save(updated, partial(_evaluation_report, evaluation, updated), folder, force)
    return updated


def _as_model(model: Model | str | Path) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def _open_new_table(model: Model, table: Any, encoding: str) -> RawTable:
    names = [column.name for column in model.columns]
    return open_table(table, [*names, model.target], encoding)


def _selection_report(result: "Result") -> dict[str, str]:
    """Draw a report. The plotting libraries are imported only now, after the model is saved."""
    from symclass.reporting.selection_report import selection_report

    return selection_report(result)


def _evaluation_report(evaluation: "Evaluation", model: Model) -> dict[str, str]:
    from symclass.reporting.model_report import evaluation_report

    return evaluation_report(evaluation, model)


def _save(model: Model, report: Report | None, folder: Path, force: bool) -> None:
    for problem in save(model, report, folder, force):
        warnings.warn(problem, stacklevel=3)


def _output_folder(out: str | Path | None, force: bool) -> Path | None:
    """Return the folder to write to, if one was given. Raises TableError if it cannot be used."""
    if out is None:
        return None
    check_output(Path(out), force, folder=True)
    return Path(out)


def _check_output_file(path: str | Path, name: str, tables: list[Any], force: bool) -> None:
    """Raise TableError if the file given as option `name` is an input, or cannot be written."""
    for table in tables:
        if isinstance(table, str | Path) and Path(table).resolve() == Path(path).resolve():
            raise TableError(f"{path} is the table itself; choose another {option(name)}.")
    check_output(Path(path), force, folder=False, name=name)
