study: fair
description: >-
  Every classifier gets the same splits and, unless it runs at its defaults, the same number of
  trials. It selects by cross-validation inside the training fold, and is scored once on the test fold.
datasets: {max_rows: 500}
replicates: 5
trials: 20
focus: FormulaClf

experiments:
  GPLearnClf: {classifiers: [GPLearnClf], protocol: holdout, inner_folds: 3}
  CartesianClf: {classifiers: [CartesianClf], protocol: holdout, inner_folds: 3}
  ClaSyCo: {classifiers: [ClaSyCo], protocol: holdout, inner_folds: 3}
  GPLearnClfTuned: {classifiers: [GPLearnClfTuned], protocol: holdout, inner_folds: 3}
  CartesianClfTuned: {classifiers: [CartesianClfTuned], protocol: holdout, inner_folds: 3}
  ClaSyCoTuned: {classifiers: [ClaSyCoTuned], protocol: holdout, inner_folds: 3}
  FormulaClf: {classifiers: [FormulaClf], protocol: holdout, inner_folds: 3}
  XGBoost: {classifiers: [XGBoost], protocol: holdout, inner_folds: 3}
  LightGBM: {classifiers: [LightGBM], protocol: holdout, inner_folds: 3}
  DNN: {classifiers: [DNN], protocol: holdout, inner_folds: 3}
  AMAXSC: {classifiers: [AMAXSC], protocol: holdout, inner_folds: 3}
  MDC: {classifiers: [MDC], protocol: holdout, inner_folds: 3}
  M2GP: {classifiers: [M2GP], protocol: holdout, inner_folds: 3}
  M3GP: {classifiers: [M3GP], protocol: holdout, inner_folds: 3}
  M4GP: {classifiers: [M4GP], protocol: holdout, inner_folds: 3}
  EvolutionaryLDA: {classifiers: [EvolutionaryLDA], protocol: holdout, inner_folds: 3}
  LDAPlusPlus: {classifiers: [LDAPlusPlus], protocol: holdout, inner_folds: 3}
  LogisticRegression: {classifiers: [LogisticRegression], protocol: holdout, inner_folds: 3}
  RandomForest: {classifiers: [RandomForest], protocol: holdout, inner_folds: 3}
  LightGBMTuned: {classifiers: [LightGBMTuned], protocol: holdout, inner_folds: 3}
  # At their defaults. To train these two: pip install ".[baselines]"
  CatBoost: {classifiers: [CatBoost], protocol: holdout, trials: 1}
  EBM: {classifiers: [EBM], protocol: holdout, trials: 1}
