# snakemake --cores N agreement --configfile config/agreement.yaml
study: agreement
description: Our implementations beside gplearn, cartesian and MLPClassifier.
datasets:
  - biomed
  - corral
  - ecoli
  - hayes_roth
  - heart_statlog
  - iris
  - new_thyroid
  - prnn_synth
  - sonar
  - wdbc
replicates: 40  # splits of each dataset, so 400 fits of each library
