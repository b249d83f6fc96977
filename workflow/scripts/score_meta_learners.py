from symclass.study.jobs.runner import logged

with logged(snakemake.log[0]):
    from pathlib import Path

    from symclass.analysis.scores import write_scores

    write_scores(Path(snakemake.output.meta_scores).parent)
