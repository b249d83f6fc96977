rule cost:
    """Print the study's expected core-hours, without running or fetching anything."""
    log:
        f"logs/{study.name}/cost.log",
    localrule: True
    conda:
        "../../envs/symclass.yaml"
    params:
        study=plan.whole_study,
        shapes=lambda wildcards: {name: plan.shape(name) for name in study.sources},
    script:
        "../scripts/estimate_cost.py"
