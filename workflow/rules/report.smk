from symclass.reporting import source_digest


rule build_report:
    """Apply the retention rule, and write the tables, figures, README.md and page."""
    input:
        rules.score_meta_learners.input,
        rules.score_meta_learners.output,
    output:
        page=report(
            "reports/{study}/index.html",
            caption="../report/page.rst",
            category="Overview",
            labels={"report": "What was run and what came out"},
        ),
        readme="reports/{study}/README.md",
        # Folders, since the results decide which tables and figures there are.
        tables=report(
            directory("reports/{study}/tables"),
            patterns=["{name,[a-z_]+}.{format,[a-z]+}"],
            caption="../report/table.rst",
            category="Tables",
            labels=report_labels("tables"),
        ),
        figures=report(
            directory("reports/{study}/figures"),
            patterns=["{name,[a-z_]+}.{format,[a-z]+}"],
            caption="../report/figure.rst",
            category="Figures",
            labels=report_labels("figures"),
        ),
    log:
        "logs/{study}/build_report.log",
    conda:
        "../../envs/symclass.yaml"
    resources:
        mem_mb=2000,
        runtime=20,
    params:
        # It takes `output`, so that Snakemake does not rerun the rule when captions appear.
        captions=lambda wildcards, output: read_captions(study.reports),
        code=source_digest(),
    script:
        "../scripts/build_report.py"
