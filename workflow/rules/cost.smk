rule cost:
    """Print what is done and the expected core-hours of the rest, without fetching anything."""
    log:
        f"logs/{study.name}/cost.log",
    localrule: True
    conda:
        "../../envs/symclass.yaml"
    params:
        study=planner.whole_study,
    script:
        "../scripts/estimate_cost.py"
