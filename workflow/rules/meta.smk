rule score_meta_learners:
    """Train the paper's meta-learner and the recommender on the raw tables."""
    input:
        trials="reports/{study}/trials.tsv.gz",
        replicates="reports/{study}/replicates.tsv",
        datasets="reports/{study}/datasets.tsv",
        study="reports/{study}/study.json",
    output:
        meta_scores="reports/{study}/meta_scores.tsv",
        recommendations="reports/{study}/recommendations.tsv",
    log:
        "logs/{study}/score_meta_learners.log",
    conda:
        "../../envs/symclass.yaml"
    resources:
        mem_mb=2000,
        runtime=lambda wildcards, attempt: 240 * attempt,
    script:
        "../scripts/score_meta_learners.py"
