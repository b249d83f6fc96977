import gc
import re
import sys
from pathlib import Path

from symclass._compat import drop_default_rate_limit, snakemake_setting
from symclass.errors import StudyError
from symclass.reporting import read_captions
from symclass._files import workflow_root
from symclass.study.config import load_study
from symclass.study.jobs.forks import start_server
from symclass.study.jobs.runner import conda_shell_prefix, put_this_python_first
from symclass.study.plan import Planner, with_cached_signature

# In a module, `workflow.basedir` is the folder of the importing workflow, so this file's own
# location is used. A module that is loaded from a URL takes its data files from the package.
ROOT = Path(str(workflow.current_basedir)).parent.parent
if not (ROOT / "config" / "pmlb.tsv").is_file():
    ROOT = workflow_root()

try:
    study = load_study(config, ROOT)
except StudyError as error:
    sys.exit(f"Config error: {error}")

planner = Planner(study, snakemake_setting(workflow, "is_main_process", True))
PAGE = f"reports/{study.name}/index.html"
DEPLOYMENT = snakemake_setting(workflow, "deployment_settings.deployment_method", ())
WITH_CONDA = any(method.name == "CONDA" for method in DEPLOYMENT)
# Above any replicate's priority, which is its expected seconds.
FIRST = 10**10

if WITH_CONDA:
    shell.prefix(conda_shell_prefix())
else:
    put_this_python_first()
# Planning thousands of jobs makes many objects and little garbage.
gc.set_threshold(100_000)


wildcard_constraints:
    study=re.escape(study.name),
    experiment="[^/.][^/]*",
    dataset="[^/]+",
    replicate=r"\d+",
    kind="pmlb|builtin",
    digest="[0-9a-f]+",


def get_group(wildcards):
    """Groups exist only if a profile says how large they are: they slow down planning."""
    sizes = snakemake_setting(workflow, "group_settings.group_components")
    return planner.group(wildcards) if sizes else None


def report_labels(kind):
    """Return the function that labels "tables" or "figures" in Snakemake's own report."""

    def labels(wildcards):
        title = read_captions(study.reports)[kind][wildcards.name]["title"]
        return {kind.removesuffix("s"): title, "format": wildcards.format}

    return labels
