from symclass.study.jobs.runner import logged

with logged(snakemake.log[0]):
    from symclass.study.jobs.prepare import prepare

    prepare(snakemake.params.study)
