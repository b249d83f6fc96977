study: tiny-compiled
description: >-
  The symbolic classifiers on PMLB's eight smallest datasets, on the compiled back end.
  tiny-library and tiny-compiled differ in nothing else.
datasets: {max_rows: 72}
replicates: 3
trials: 20
backend: compiled

experiments:
  sr_only:
    classifiers: [GPLearnClf, CartesianClf, ClaSyCo]
