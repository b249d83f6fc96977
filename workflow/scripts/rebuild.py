from symclass.study.jobs.scripts import logged

with logged(snakemake.log[0]):
    from symclass.study.results.reports import rebuild

    print(rebuild(snakemake.params.study))
