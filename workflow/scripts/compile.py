from symclass.study.scripts import logged

with logged(snakemake.log[0]):
    from symclass.study.prepare import prepare

    prepare(snakemake.params.study)
