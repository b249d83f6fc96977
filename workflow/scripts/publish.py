from symclass.study.scripts import logged

with logged(snakemake.log[0]):
    from symclass.study.publish import publish

    publish(snakemake.params.study, report_is_current=bool(snakemake.input))
    print(snakemake.params.study.published)
