"""The top of the page: notices, and what was run."""

from symclass.analysis.results import KINDS, Results
from symclass.registry import shipped
from symclass.reporting.blocks import Block, Notice
from symclass.reporting.words import count, duration, listing
from symclass.search.measures import MEASURES

BACKENDS = {
    "compiled": "the compiled back end, symclass's own engine",
    "library": "the library back end: gplearn and cartesian as in the paper, and our own ClaSyCo",
}


def introduction(results: Results) -> list[Block]:
    blocks: list[Block] = [results.study["description"]] if results.study.get("description") else []
    if results.study.get("demo"):
        blocks.append(
            Notice(
                "This is a demo. It shows what the workflow produces, from a few small datasets "
                "and short searches, and is too small to confirm or refute the paper."
            )
        )
    if results.missing:
        blocks.append(Notice(_unfinished(results)))
    blocks += [Notice(f"{name}: {' '.join(notes)}") for name, notes in results.notes.items()]
    return blocks


def design(results: Results) -> list[str]:
    brackets = " Below, brackets hold 95% intervals that resample whole datasets."
    progress = _progress(results) + brackets * (len(results.runs) > 0)
    protocols = " ".join([*_protocols(results), *_other_budgets(results), *_baselines(results)])
    return [_data(results) + _fixed(results), protocols, progress]


def _unfinished(results: Results) -> str:
    planned, runs = int(results.retention["planned"].sum()), results.runs
    text = (
        f"This study is unfinished: {results.missing:,} of its {count(planned, 'replicate')} "
        f"{'is' if results.missing == 1 else 'are'} missing. The results cover "
        f"{count(len(runs), 'run')} on {runs['dataset'].nunique()} of its "
        f"{count(len(results.study['datasets']), 'dataset')}"
    )
    if (results.retention["verdict"] == "provisional").any():
        text += (
            f", and provisionally include datasets that do not yet have the "
            f"{results.study['min_completed']} replicates that the paper's rule asks for"
        )
    return f"{text}. What finishes first is not a random sample, so expect the figures to move."


def _data(results: Results) -> str:
    study, datasets = results.study, results.datasets
    names, symbolic = list(results.entries), results.symbolic
    text = (
        f"The study compares {listing(names, 30)}"
        if len(names) > 1
        else f"The study runs {names[0]}"
    )
    text += f" on {count(len(study['datasets']), 'dataset')}"
    if len(datasets) == len(study["datasets"]):
        kinds = [f"{n} {kind}" for kind in KINDS if (n := (datasets["kind"] == kind).sum())]
        sizes = dict.fromkeys(f"{rows:,}" for rows in datasets["rows"].agg(["min", "max"]))
        text += f" ({listing(kinds)}, of {' to '.join(sizes)} rows)"
    if not symbolic:
        return f"{text}."
    role = (
        "are symbolic: their models are formulas"
        if symbolic[1:]
        else "is symbolic: its model is a formula"
    )
    text = f"{text}. {listing(symbolic, 30)} {role}."
    if not (ours := [name for name in symbolic if "numba" in results.entries[name].libraries]):
        return text
    backends = sorted(set(results.replicates["backend"].dropna())) or [study["backend"]]
    who = listing(ours, 30) if ours != symbolic else "They" if ours[1:] else "It"
    return f"{text} {who} ran on {listing(BACKENDS[name] for name in backends)}."


def _fixed(results: Results) -> str:
    """The parameters that the config fixes, and what its own classifiers are."""
    notes = {}
    for experiment in results.experiments:
        for name, entry in (results.setting(experiment, "settings") or {}).items():
            known = results.entries[name]
            own = [] if shipped(known) else [entry["estimator"]]
            own += [
                f"{key}={value}"
                for key, value in entry["fixed"].items()
                if key != "backend" and (key, value) not in known.fixed.items()
            ]
            if own:
                notes[name] = f"{name} ({', '.join(own)})"
    return f" The config sets {listing(notes.values(), 20)}." if notes else ""


def _protocols(results: Results) -> list[str]:
    trials = results.study["trials"]
    folds = {results.setting(e, "outer_folds") for e in results.experiments}
    ways = [
        f"tests on one of {n} stratified folds" if n else "holds out a random fifth"
        for n in sorted(folds, key=bool)
    ]
    metrics = dict.fromkeys(MEASURES[results.metric(e)].name for e in results.experiments)
    sentences = [
        f"A replicate {' or '.join(ways)} of a dataset, and spends "
        f"{count(trials, 'trial')} of Optuna's TPE sampler on finding the best "
        f"model by {' or '.join(metrics)}. Each experiment plans "
        f"{count(results.study['replicates'], 'replicate')} of each dataset, on the same splits."
    ]
    under = {
        protocol: [e for e in results.experiments if results.setting(e, "protocol") == protocol]
        for protocol in ("paper", "holdout")
    }
    if under["paper"]:
        sentences.append(
            f"Under the paper's protocol ({_named(results, under['paper'])}) trials are scored on "
            "the test rows, and the classifier of the best trial wins the run."
        )
    if under["holdout"]:
        sentences.append(
            f"Under the holdout protocol ({_named(results, under['holdout'])}) trials are scored "
            "by cross-validation within the training rows, and only the best meets the test rows."
        )
    return sentences


def _other_budgets(results: Results) -> list[str]:
    by_trials: dict[int, list[str]] = {}
    for experiment in results.experiments:
        by_trials.setdefault(results.setting(experiment, "trials"), []).append(experiment)
    return [
        f"{listing(names, 30)} {'get' if names[1:] else 'gets'} {count(trials, 'trial')}"
        + (", with nothing to select." if trials == 1 else ".")
        for trials, names in by_trials.items()
        if trials != results.study["trials"]
    ]


def _baselines(results: Results) -> list[str]:
    taken = [name for e in results.experiments if (name := results.setting(e, "baseline"))]
    return [
        f"{len(taken)} of the experiments come from the published study “{name}”, with the times "
        "of the machines that ran it."
        for name in taken[:1]
    ]


def _named(results: Results, experiments: list[str]) -> str:
    sizes = {e: len(results.classifiers(e)) for e in experiments}
    if len(experiments) > 2 and set(sizes.values()) == {1}:
        return f"{len(experiments)} experiments of one classifier each"
    named = (f"“{e}” with {count(size, 'classifier')}" for e, size in sizes.items())
    return f"experiment{'s' * (len(sizes) > 1)} {listing(named)}"


def _progress(results: Results) -> str:
    own = [e for e in results.experiments if not results.setting(e, "baseline")]
    replicates, trials, retention = (
        table[table["experiment"].isin(own)]
        for table in (results.replicates, results.trials, results.retention)
    )
    planned, apart = (
        int(retention["planned"].sum()),
        " besides the baselines'" * (own != results.experiments),
    )
    if replicates.empty:
        return f"None of the {count(planned, 'replicate')} has finished."
    timed_out, failed = retention["timed_out"].sum(), (trials["status"] == "failed").sum()
    return (
        f"Of {count(planned, 'planned replicate')}{apart}, {len(replicates) - timed_out:,} "
        f"finished and {timed_out or 'none'} timed out. They took "
        f"{duration(replicates['cpu_seconds'].sum() / 3600)} of CPU time for "
        f"{count(len(trials), 'trial')}, of which {f'{failed:,}' if failed else 'none'} failed."
    )
