# The part of paper.yaml that is published. Its replicates are that study's own.
study: paper
description: >-
  The paper's two experiments, on 159 of its 162 datasets: all but mnist, poker and kddcup.
datasets: {exclude: [kddcup, mnist, poker]}
replicates: 10
min_completed: 10 # The paper's rule: 10 replicates within 48 hours.
trials: 100
