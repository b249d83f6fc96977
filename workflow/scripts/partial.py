from symclass.study.jobs.runner import logged

with logged(snakemake.log[0]):
    from symclass.study.publish import report_so_far

    print(report_so_far(snakemake.params.study))
