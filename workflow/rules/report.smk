from symclass.reporting.captions import CAPTIONS, source_digest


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
            labels=lambda w: {
                "table": CAPTIONS["tables"][w.name]["title"],
                "format": w.format,
            },
        ),
        figures=report(
            directory("reports/{study}/figures"),
            patterns=["{name,[a-z_]+}.{format,[a-z]+}"],
            caption="../report/figure.rst",
            category="Figures",
            labels=lambda w: {
                "figure": CAPTIONS["figures"][w.name]["title"],
                "format": w.format,
            },
        ),
    log:
        "logs/{study}/build_report.log",
    conda:
        "../../envs/symclass.yaml"
    resources:
        mem_mb=2000,
        runtime=20,
    params:
        captions=CAPTIONS,
        code=source_digest(),
    script:
        "../scripts/build_report.py"
