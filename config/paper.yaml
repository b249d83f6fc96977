# The published reproduction. paper-all.yaml adds the three largest datasets, and paper-small.yaml
# is a small part. All three have the same splits and trials, so `restore` shares their replicates.
study: paper
description: >-
  The paper's two experiments, on 159 of its 162 datasets: all but mnist, poker and kddcup.
datasets: {exclude: [kddcup, mnist, poker]}
replicates: 20
large_datasets: {min_rows: 10001, replicates: 10} # The fewest that the paper accepts.
min_completed: 10 # The paper's rule: 10 replicates within 48 hours.
trials: 100
