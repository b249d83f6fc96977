# The demo, and the defaults of every other study. docs/reference/config.md explains each key.
study: demo
description: A few trials on small built-in datasets, to show what the workflow does.
seed: 2022

datasets:
  - builtin_balance_scale
  - builtin_breast_cancer
  - builtin_iris
  - builtin_multiplexer
  - builtin_parity
  - builtin_wine
pmlb_source: https://github.com/EpistasisLab/pmlb/raw/8eec4f9d1578c7ff1cbfa3efd8338a301adebe52/datasets

replicates: 3
trials: 20
dataset_hours: 48
backend: compiled
meta_runs: 5

experiments:
  all:
    classifiers: [GPLearnClf, CartesianClf, ClaSyCo, XGBoost, LightGBM, DNN]
  sr_only:
    classifiers: [GPLearnClf, CartesianClf, ClaSyCo]
