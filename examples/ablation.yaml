# Each variant differs from Plain in one thing.
study: ablation
replicates: 3
trials: 1

classifiers:
  Plain: &clasyco
    estimator: symclass.ClaSyCo
    scale: false
    fixed: {keep_history: true}
  Bump:
    <<: *clasyco
    fixed: {keep_history: true, function_set: [paper, examples.my_parts.bump]}
  Hinge:
    <<: *clasyco
    fixed: {keep_history: true, loss: examples.my_parts.squared_hinge}
  Lexicase:
    <<: *clasyco
    fixed: {keep_history: true, selection: lexicase}

experiments:
  Plain: {classifiers: [Plain], <<: &folds {protocol: holdout, outer_folds: 3}}
  Bump: {classifiers: [Bump], <<: *folds}
  Hinge: {classifiers: [Hinge], <<: *folds}
  Lexicase: {classifiers: [Lexicase], <<: *folds}
