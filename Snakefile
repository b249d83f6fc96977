from snakemake.utils import min_version

min_version("9.27")


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"


rule all:
    """Run the study and write its report."""
    input:
        PAGE,
        # Asked for by name: a report rebuilt from published tables is no finished study.
        planner.records,
        study.collected,
    localrule: True
    message:
        "The study is complete."  # In place of a list of thousands of records.


include: "workflow/rules/data.smk"
include: "workflow/rules/search.smk"
include: "workflow/rules/meta.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/publish.smk"
include: "workflow/rules/cost.smk"
include: "workflow/rules/agreement.smk"


onstart:
    drop_default_rate_limit(workflow)
    if snakemake_setting(workflow, "local_exec") and not WITH_CONDA:
        start_server()
