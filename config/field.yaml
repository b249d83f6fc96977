study: field
description: >-
  A ranking of classifiers on tables of 501 to 10,000 rows. Each selects by log loss in cross-validation
  inside the training rows, and is scored once on the test fold.
replicates: 3
trials: 20
focus: FormulaClf

# To train Operon, CatBoost and EBM: pip install ".[baselines]". The last two are not tuned.
experiments:
  FormulaClf:
    classifiers: [FormulaClf]
    <<: &folds {protocol: holdout, metric: log_loss, outer_folds: 3, inner_folds: 2}
  ClaSyCo: {classifiers: [ClaSyCo], <<: *folds}
  GPLearnClf: {classifiers: [GPLearnClf], <<: *folds}
  ClaSyCoTuned: {classifiers: [ClaSyCoTuned], <<: *folds}
  GPLearnClfTuned: {classifiers: [GPLearnClfTuned], <<: *folds}
  CartesianClfTuned: {classifiers: [CartesianClfTuned], <<: *folds}
  M4GP: {classifiers: [M4GP], <<: *folds}
  LDAPlusPlus: {classifiers: [LDAPlusPlus], <<: *folds}
  Operon: {classifiers: [Operon], <<: *folds}
  OperonTuned: {classifiers: [OperonTuned], <<: *folds}
  LogisticRegression: {classifiers: [LogisticRegression], <<: *folds}
  SVM: {classifiers: [SVM], <<: *folds}
  RandomForest: {classifiers: [RandomForest], <<: *folds}
  XGBoost: {classifiers: [XGBoost], <<: *folds}
  LightGBMTuned: {classifiers: [LightGBMTuned], <<: *folds}
  CatBoost: {classifiers: [CatBoost], <<: *folds, trials: 1}
  EBM: {classifiers: [EBM], <<: *folds, trials: 1}

# Chosen before any result, from PMLB's datasets of 501 to 10,000 rows. Left out are those in which
# `symclass select` finds that one column gives the label away: agaricus_lepiota, clean2 and mushroom.
# Of a family from one source or generator, it is the one with the fewest cells, and then by name.
datasets:
  - analcatdata_authorship
  - analcatdata_dmft
  - australian  # for buggyCrx, credit_a, crx
  - balance_scale
  - breast_cancer_wisconsin  # for wdbc
  - breast_w  # for breast
  - car  # for car_evaluation
  - chess  # for kr_vs_kp
  - churn
  - cmc  # for contraceptive
  - coil2000
  - credit_g  # for german
  - diabetes  # for pima
  - flare  # for solar_flare_2
  - GAMETES_Epistasis_2_Way_20atts_0.1H_EDM_1_1  # for all of GAMETES
  - Hill_Valley_with_noise  # for Hill_Valley_without_noise
  - hypothyroid  # for allbp, allhyper, allhypo, allrep, ann_thyroid, dis
  - led7  # for led24
  - mfeat_morphological  # for all of mfeat
  - mofn_3_7_10
  - monk3  # for monk1, monk2
  - optdigits
  - page_blocks
  - parity5+5
  - phoneme
  - profb
  - ring
  - satimage
  - segmentation
  - soybean
  - spambase
  - splice  # for dna
  - texture
  - threeOf9
  - tic_tac_toe
  - tokyo1
  - twonorm
  - vehicle
  - vowel
  - waveform_21  # for waveform_40
  - wine_quality_red  # for wine_quality_white
  - xd6
  - yeast
