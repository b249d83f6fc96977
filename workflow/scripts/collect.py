from symclass.study.scripts import logged

with logged(snakemake.log[0]):
    from symclass.study.reports import collect_all

    collect_all(snakemake.params.study)
