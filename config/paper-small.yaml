study: paper-small
description: The paper's experiment on the 95 PMLB datasets of at most 1,000 rows.
datasets: {max_rows: 1000}
replicates: 10
trials: 100
