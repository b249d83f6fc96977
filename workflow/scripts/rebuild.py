from symclass.study.scripts import logged

with logged(snakemake.log[0]):
    from symclass.study.reports import rebuild

    print(rebuild(snakemake.params.study))
