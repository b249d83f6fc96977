# The part of paper.yaml on tables of at most 10,000 rows. Its replicates are that study's own.
study: paper
description: >-
  The paper's two experiments, on the 149 of its 162 datasets that have at most 10,000 rows.
datasets: {max_rows: 10000}
replicates: 10
min_completed: 10 # The paper's rule: 10 replicates within 48 hours.
trials: 100
