from symclass.study.jobs.runner import logged

with logged(snakemake.log[0]):
    import pandas as pd

    from symclass.study.agreement import agreement

    table = agreement(pd.concat(pd.read_csv(path, sep="\t") for path in snakemake.input))
    table.to_csv(snakemake.output[0], sep="\t", index=False, float_format="%.4f")
    print(table.to_string(index=False, float_format="%.4f"))
