from symclass.study.jobs.runner import logged

with logged(snakemake.log[0]):
    from symclass.datasets.load import load_dataset
    from symclass.datasets.source import Source
    from symclass.study.agreement import paired_fits

    params, names = snakemake.params, snakemake.wildcards
    dataset = load_dataset(Source(**params.source))
    fits = paired_fits(names.classifier, names.dataset, dataset, params.seed, params.splits)
    fits.to_csv(snakemake.output[0], sep="\t", index=False)
