rule compile:
    """Check the classifiers and library versions, and compile the engine for all replicates."""
    input:
        planner.always,
    output:
        touch(planner.ready),
    log:
        f"logs/{study.name}/compile.log",
    priority: FIRST + 1
    conda:
        "../../envs/symclass.yaml"
    resources:
        mem_mb=lambda wildcards, attempt: 2000 * attempt,
        runtime=lambda wildcards, attempt: 15 * attempt,
    params:
        study=planner.whole_study,
    script:
        "../scripts/compile.py"


rule replicate:
    """Split a dataset at random and search for its best classifier: the paper's Algorithm 1."""
    input:
        with_cached_signature(planner.replicate_inputs),
    output:
        "results/{study}/{experiment}/{dataset}/{replicate}.json",
    log:
        "logs/{study}/{experiment}/{dataset}/{replicate}.log",
    priority: with_cached_signature(planner.priority)
    group:
        with_cached_signature(get_group)
    conda:
        "../../envs/symclass.yaml"
    threads: 1
    resources:
        mem_mb=with_cached_signature(planner.mem_mb),
        runtime=with_cached_signature(planner.runtime),
    params:
        arguments=with_cached_signature(planner.replicate_arguments),
    shell:
        "python3 -m symclass.study.jobs replicate {params.arguments:q} 2> {log:q}"


rule collect:
    """Gather the records into the raw tables, from which every result is computed."""
    input:
        planner.records,
        planner.facts,
        planner.if_study_changed,
    output:
        trials=study.reports / "trials.tsv.gz",
        replicates=study.reports / "replicates.tsv",
        datasets=study.reports / "datasets.tsv",
        details=study.reports / "details.tsv.gz",
        study=study.reports / "study.json",
        collected=study.collected,
    log:
        f"logs/{study.name}/collect.log",
    localrule: True
    conda:
        "../../envs/symclass.yaml"
    params:
        study=planner.whole_study,
    message:
        "Collecting the records."  # In place of a list of thousands of them.
    script:
        "../scripts/collect.py"
