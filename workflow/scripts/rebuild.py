from symclass.study.jobs.runner import logged

with logged(snakemake.log[0]):
    from symclass.study.publish import rebuild

    print(rebuild(snakemake.params.study))
