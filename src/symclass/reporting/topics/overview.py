"""The top of the report: notices, and a description of what was run."""

from collections import defaultdict
from collections.abc import Iterator

from symclass.analysis.results import STATUS, Results
from symclass.registry import shipped
from symclass.reporting.blocks import Block, Notice
from symclass.reporting.words import count, duration, listing
from symclass.search.trials import MEASURES

_BACKENDS = {
    "compiled": "the compiled back end, which is symclass's own engine",
    "library": "the library back end: gplearn and cartesian as in the paper, and our own ClaSyCo",
}
_PROTOCOLS = {
    "paper": "the paper's protocol: trials are scored on the test rows, and the classifier of the "
    "best trial wins the replicate",
    "holdout": "the holdout protocol: trials are scored by cross-validation within the training "
    "rows, and only the best model is scored on the test rows",
}


def introduction(results: Results) -> list[Block]:
    """Return the study's description, and the notices that a reader must see first."""
    blocks: list[Block] = [results.study["description"]] if results.study.get("description") else []
    if results.study.get("demo"):
        blocks.append(
            Notice(
                "This is a demo. It shows what the workflow produces, from a few small datasets "
                "and short searches. It is too small to confirm or refute the paper."
            )
        )
    if results.n_missing:
        blocks.append(Notice(_unfinished(results)))
    return blocks + [Notice(f"{name}: {' '.join(notes)}") for name, notes in results.notes.items()]


def design(results: Results) -> list[str]:
    """Return three paragraphs: on the classifiers and data, the protocol, and the progress."""
    return [" ".join(sentences(results)) for sentences in (_subjects, _protocol, _progress)]


def _unfinished(results: Results) -> str:
    planned = results.retention["planned"].sum()
    text = (
        f"This study is unfinished: it lacks {results.n_missing:,} of its "
        f"{count(planned, 'replicate')}. The results cover {count(len(results.runs), 'run')} on "
        f"{results.runs['dataset'].nunique()} of its "
        f"{count(len(results.study['datasets']), 'dataset')}."
    )
    if (results.retention[STATUS] == "provisional").any():
        text += (
            " They provisionally include datasets that do not yet have the "
            f"{results.study['min_completed']} replicates that the paper's rule requires."
        )
    return (
        f"{text} The replicates that finish first are not a random sample, so results may change."
    )


def _subjects(results: Results) -> Iterator[str]:
    names = list(results.entries)
    datasets = count(len(results.study["datasets"]), "dataset")
    kinds = results.classified["kind"].value_counts().sort_index()
    sizes = dict.fromkeys(f"{rows:,}" for rows in results.datasets["rows"].agg(["min", "max"]))
    classifiers = listing(names) if len(names) <= 6 else count(len(names), "classifier")
    yield (
        f"The study runs {classifiers} on {datasets} "
        f"({listing(f'{n} {kind}' for kind, n in kinds.items())}, with {' to '.join(sizes)} rows)."
    )
    if results.symbolic:
        symbolic = listing(results.symbolic, 5)
        yield f"A symbolic classifier is one whose model is a formula. This study has {symbolic}."
    if any("numba" in results.entries[name].libraries for name in results.symbolic):
        backends = set(results.replicates["backend"].dropna()) or {results.study["backend"]}
        yield f"Genetic programming ran on {listing(_BACKENDS[name] for name in sorted(backends))}."

    changes = {}
    for experiment in results.experiments:
        for name, settings in (results.setting(experiment, "settings") or {}).items():
            entry = results.entries[name]
            details = [] if shipped(entry) else [settings["estimator"]]
            details += [
                f"{key}={value}"
                for key, value in settings["fixed"].items()
                if key != "backend" and (key, value) not in entry.fixed.items()
            ]
            if details:
                changes[name] = f"{name} ({', '.join(details)})"
    if changes:
        yield f"The config sets {listing(changes.values(), 20)}."


def _experiments_by(results: Results, key: str) -> dict:
    """Return the names of the experiments that have each value of a setting."""
    groups = defaultdict(list)
    for experiment in results.experiments:
        groups[results.setting(experiment, key)].append(experiment)
    return groups


def _protocol(results: Results) -> Iterator[str]:
    study = results.study
    splits = [
        f"tests on one of {n_folds} stratified folds" if n_folds else "tests on a random fifth"
        for n_folds in _experiments_by(results, "outer_folds")
    ]
    metrics = dict.fromkeys(MEASURES[results.metric(name)].name for name in results.experiments)
    yield (
        f"One replicate {' or '.join(splits)} of a dataset's rows. It searches for the model with "
        f"the best {' or '.join(metrics)}, in {count(study['trials'], 'trial')} of Optuna's TPE "
        f"sampler. Each experiment has {count(study['replicates'], 'replicate')} of each dataset, "
        "and all experiments use the same splits."
    )
    fewer = study.get("fewer_replicates")
    if fewer:
        yield f"For {count(len(fewer), 'large dataset')}, that number is {max(fewer.values())}."
    for protocol, names in _experiments_by(results, "protocol").items():
        quoted = listing(f"“{name}”" for name in names)
        subject = quoted if len(names) <= 3 else count(len(names), "experiment")
        yield f"{subject} {'use' if names[1:] else 'uses'} {_PROTOCOLS[protocol]}."
    for trials, names in _experiments_by(results, "trials").items():
        if trials != study["trials"]:
            yield f"{listing(names, 5)} {'get' if names[1:] else 'gets'} {count(trials, 'trial')}."
    for baseline, names in _experiments_by(results, "baseline").items():
        if baseline:
            yield (
                f"{len(names)} of the experiments are taken from the published study “{baseline}”, "
                "with the times of the machines that ran it."
            )


def _progress(results: Results) -> Iterator[str]:
    run_here = _experiments_by(results, "baseline")[None]
    replicates, trials, retention = (
        table[table["experiment"].isin(run_here)]
        for table in (results.replicates, results.trials, results.retention)
    )
    planned = count(retention["planned"].sum(), "planned replicate")
    if run_here != results.experiments:
        planned += " besides the baselines'"
    timed_out = retention["timed_out"].sum()
    yield f"Of {planned}, {len(replicates) - timed_out:,} finished and {timed_out:,} timed out."
    if len(replicates):
        yield (
            f"They took {duration(replicates['cpu_seconds'].sum() / 3600)} of CPU time for "
            f"{count(len(trials), 'trial')}, of which {(trials['status'] == 'failed').sum():,} "
            "failed. Below, a run is a replicate that counts in the results. An interval in "
            "brackets is a 95% interval that treats each dataset as one observation."
        )
