from symclass.study.jobs.runner import logged

with logged(snakemake.log[0]):
    from symclass.study.publish import collect_all

    collect_all(snakemake.params.study)
