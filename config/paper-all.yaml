study: paper
description: The paper's whole experiment, on PMLB's 162 classification datasets.
datasets: {min_rows: 1} # A filter that every PMLB dataset passes.
replicates: 20
trials: 100
