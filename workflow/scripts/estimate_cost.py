from symclass.study.jobs.runner import logged

with logged(snakemake.log[0]):
    from symclass.study.cost_report import describe_cost
    from symclass.study.plan import Planner

    print(describe_cost(Planner(snakemake.params.study, in_main_process=False)))
