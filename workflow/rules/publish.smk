# These targets declare no outputs. So they always run, even beside a running study, and Snakemake
# never takes a published report for a finished one.


rule partial:
    """Write the report from whichever replicates have finished."""
    log:
        f"logs/{study.name}/partial.log",
    localrule: True
    conda:
        "../../envs/symclass.yaml"
    params:
        study=planner.whole_study,
    script:
        "../scripts/partial.py"


rule publish:
    """Add new replicates to the archive in reports/published/, with the report once finished."""
    input:
        lambda wildcards: [PAGE, study.collected] if not planner.due() else [],
    log:
        f"logs/{study.name}/publish.log",
    localrule: True
    conda:
        "../../envs/symclass.yaml"
    params:
        study=planner.whole_study,
    script:
        "../scripts/publish.py"


rule rebuild:
    """Write the report from the published results."""
    log:
        f"logs/{study.name}/rebuild.log",
    localrule: True
    conda:
        "../../envs/symclass.yaml"
    params:
        study=planner.whole_study,
    script:
        "../scripts/rebuild.py"


rule restore:
    """Take every matching replicate of any published study, so that a run skips it."""
    log:
        f"logs/{study.name}/restore.log",
    localrule: True
    conda:
        "../../envs/symclass.yaml"
    params:
        study=planner.whole_study,
    script:
        "../scripts/restore.py"
