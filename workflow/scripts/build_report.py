from symclass.study.jobs.runner import logged

with logged(snakemake.log[0]):
    from pathlib import Path

    from symclass.reporting.build import build_report

    build_report(Path(snakemake.output.page).parent)
