study: authors-code
description: >-
  The datasets and splits of paper-small, with the symbolic classifiers set as in the author's
  code, where that differs from the paper's text.
datasets: {max_rows: 1000}
replicates: 10
trials: 100

classifiers:
  GPLearnClf:
    fixed: {function_set: arithmetic, const_range: [-1, 1]}
  CartesianClf:
    # `maxiter` stays in the search space, where it does nothing, as in the author's code.
    fixed: {n_mutations: 3, n_generations: 2500}
  ClaSyCo:
    fixed: {function_set: conditional}
