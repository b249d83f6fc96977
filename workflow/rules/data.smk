from symclass.study.plan import metafeatures_digest


rule fetch:
    """Download, copy or generate a dataset, and check it against its pinned SHA-256."""
    output:
        "resources/{kind}/{dataset}/{dataset}.tsv.gz",
    log:
        "logs/fetch/{kind}/{dataset}.log",
    priority: FIRST
    # A cluster's compute nodes often have no network.
    localrule: True
    conda:
        "../../envs/symclass.yaml"
    params:
        arguments=planner.dataset_arguments,
    shell:
        "python3 -m symclass.study.jobs fetch {params.arguments:q} 2> {log:q}"


rule describe:
    """Measure a dataset's shape and meta-features."""
    input:
        ancient(planner.dataset_file),
    output:
        "resources/facts/{dataset}/{digest}.json",
    log:
        "logs/describe/{dataset}/{digest}.log",
    priority: FIRST
    conda:
        "../../envs/symclass.yaml"
    resources:
        mem_mb=planner.mem_mb,
        runtime=lambda wildcards, attempt: 5 * attempt,
    params:
        code=metafeatures_digest(),
        arguments=planner.dataset_arguments,
    shell:
        "python3 -m symclass.study.jobs describe {params.arguments:q} 2> {log:q}"
