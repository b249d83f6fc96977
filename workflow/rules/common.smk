import gc
import re
import sys
from pathlib import Path

from symclass._compat import drop_default_rate_limit, snakemake_setting
from symclass._errors import StudyError
from symclass.study.jobs.forks import start_server
from symclass.study.config.load import load_study
from symclass.study.jobs.environment import conda_shell_prefix, put_this_python_first
from symclass.study.plan.due import Plan
from symclass.study.plan.scheduling import presigned

try:
    study = load_study(config, Path(workflow.basedir))
except StudyError as error:
    sys.exit(f"Config error: {error}")

plan = Plan(study, snakemake_setting(workflow, "is_main_process", True))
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
    return plan.group(wildcards) if sizes else None
