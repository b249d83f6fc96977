"""Seeded trials of the shipped studies. `python tests/pinned_trials.py` pins them anew."""

import contextlib
import json
import sys
import tempfile

import yaml
from studies import ROOT, local_study

from symclass.study.jobs.replicate import run_replicate

PATH = ROOT / "tests/fixtures/pinned-trials.json"
# The study's experiments to run, and for how many trials: 14 gets past TPE's random start. Only
# the symbolic classifiers are here, as only they promise the same bits on every CPU.
PINNED = {
    "paper-small": (["sr_only"], 14),
    "authors-code": (["sr_only"], 14),
    "fair": (["ClaSyCo", "FormulaClf", "M4GP", "LDAPlusPlus"], 2),
}
# The second is large and hard enough for the shortcuts that wine never reaches.
DATASETS = ["builtin_wine", "builtin_balance_scale"]


def pinned_trials(name):
    """By fingerprint, so that results cannot change unless a version does."""
    experiments, trials = PINNED[name]
    config = yaml.safe_load((ROOT / f"config/{name}.yaml").read_text())
    study = local_study(config | {"datasets": DATASETS, "trials": trials})
    tasks = [
        study.task(experiment, dataset, 0) for experiment in experiments for dataset in DATASETS
    ]
    return {
        f"{record.fingerprint} {record.dataset}": [
            f"{t.classifier} {t.params} {t.seed} {t.score} {t.n_nodes}" for t in record.trials
        ]
        for record in map(run_replicate, tasks)
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        new = {name: pinned_trials(name) for name in PINNED}
    for name, old in json.loads(PATH.read_text()).items():
        if any(new[name].get(fingerprint, trials) != trials for fingerprint, trials in old.items()):
            sys.exit(f"The trials of {name} have changed: raise the method's version first.")
    PATH.write_text(json.dumps(new, indent=1) + "\n")
