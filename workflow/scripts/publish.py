from symclass.study.jobs.scripts import logged

with logged(snakemake.log[0]):
    from symclass.study.results.publish import publish

    print(publish(snakemake.params.study))
