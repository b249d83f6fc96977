study: tiny-library
description: >-
  The symbolic classifiers on PMLB's eight smallest datasets, on the library back end.
  tiny-library and tiny-compiled differ in nothing else.
datasets: {max_rows: 72}
replicates: 3
trials: 20
backend: library

experiments:
  sr_only:
    classifiers: [GPLearnClf, CartesianClf, ClaSyCo]
