from symclass.study.jobs.runner import logged

with logged(snakemake.log[0]):
    from symclass.study.publish import publish

    print(publish(snakemake.params.study))
