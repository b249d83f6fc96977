# The paper's first item of future work. The holdout protocol is needed, because under the paper's
# protocol the reported score is the selection score, which more trials can only raise.
study: budget
description: >-
  Optuna chooses among the paper's six classifiers in 25, 100 and 400 trials. Each search selects by
  cross-validation inside the training fold, and is scored once on the test fold.
datasets: {max_rows: 500, exclude: [analcatdata_creditscore, clean1, collins, irish]} # As in fair.
replicates: 3
trials: 100
meta_runs: 0

experiments:
  trials_25: &search
    classifiers: [GPLearnClf, CartesianClf, ClaSyCo, XGBoost, LightGBM, DNN]
    protocol: holdout
    trials: 25
  trials_100: {<<: *search, trials: 100}
  trials_400: {<<: *search, trials: 400}
