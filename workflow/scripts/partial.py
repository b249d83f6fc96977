from symclass.study.jobs.scripts import logged

with logged(snakemake.log[0]):
    from symclass.study.results.reports import report_so_far

    print(report_so_far(snakemake.params.study))
