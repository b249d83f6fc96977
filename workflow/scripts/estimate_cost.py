from symclass.study.jobs.scripts import logged

with logged(snakemake.log[0]):
    from symclass.study.plan.due import Plan
    from symclass.study.plan.estimate import describe_cost

    print(describe_cost(Plan(snakemake.params.study, in_main_process=False)))
