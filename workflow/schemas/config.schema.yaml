$schema: https://json-schema.org/draft/2020-12/schema
description: A study.
type: object
additionalProperties: false
# Once the demo's keys have been merged in.
required: [study, description, seed, datasets, replicates, trials, dataset_hours, backend,
  pmlb_source, meta_runs, experiments]
properties:
  study:
    $ref: "#/$defs/name"
    description: The name of its folders under `results/` and `reports/`.
  description: {type: string, description: A sentence for the report.}
  baselines:
    type: [string, "null"]
    minLength: 1
    description: A published study, by name or folder, whose results join this one with no training.
  focus:
    type: [string, "null"]
    description: The classifier or experiment that the report tests against all others. By default, your own.
  seed:
    type: integer
    description: With a dataset's name and a replicate's number, it fixes the split and every trial.
  datasets:
    description: A list of PMLB's names, built-in ones and your own tables; or a filter on PMLB.
    type: [array, object]
    minItems: 1
    items:
      type: [string, object]
      required: [path, target]
      additionalProperties: false
      properties:
        path: {type: string, description: The table's file.}
        target: {type: [string, integer], description: The column of labels.}
        name: {$ref: "#/$defs/name", description: "By default, the file's."}
        columns:
          type: [string, object]
          description: A columns.yaml, as `symclass inspect` writes it, or its content.
        independent: {type: boolean, description: "Split rows at random, even if they seem to be repeated subjects or a time series."}
        group: {type: [string, integer], description: Rows with one value here stay on one side of every split.}
        time: {type: [string, integer], description: Earlier rows by this column predict later ones.}
        ignore: {$ref: "#/$defs/columns", description: Columns to leave out.}
        categorical: {$ref: "#/$defs/columns", description: Columns to read as categories.}
        keep: {$ref: "#/$defs/columns", description: Columns to use although they look like identifiers.}
        encoding: {type: string, description: "Of a text file. By default, UTF-8."}
    additionalProperties: false
    properties:
      min_rows: {$ref: "#/$defs/count", description: The fewest rows.}
      max_rows: {$ref: "#/$defs/count", description: The most rows.}
      min_features: {$ref: "#/$defs/count", description: The fewest features.}
      max_features: {$ref: "#/$defs/count", description: The most features.}
      min_classes: {$ref: "#/$defs/count", description: The fewest classes.}
      max_classes: {$ref: "#/$defs/count", description: The most classes.}
      exclude: {type: array, items: {type: string}, description: Datasets to leave out.}
  replicates: {$ref: "#/$defs/count", description: "Splits of each dataset, in each experiment."}
  large_datasets:
    description: Gives large datasets fewer replicates than the others.
    type: [object, "null"]
    required: [min_rows, replicates]
    additionalProperties: false
    properties:
      min_rows: {$ref: "#/$defs/count", description: A dataset with at least this many rows is large.}
      replicates: {$ref: "#/$defs/count", description: The most replicates of a large dataset.}
  min_completed:
    type: [integer, "null"]
    minimum: 1
    description: A dataset is kept if so many replicates count. By default, half of them, rounded up.
  trials: {$ref: "#/$defs/count", description: Trials in each replicate.}
  dataset_hours:
    type: number
    exclusiveMinimum: 0
    maximum: 1000000
    description: A dataset's replicates count, in order, while their summed wall time fits in this.
  replicate_hours:
    type: [number, "null"]
    exclusiveMinimum: 0
    maximum: 1000000
    description: A replicate stops here, as timed out. By default, `dataset_hours / min_completed`.
  backend:
    enum: [compiled, library]
    description: On the library back end, GPLearnClf runs on gplearn and CartesianClf on cartesian.
  pmlb_source:
    type: [string, array]
    minLength: 1
    minItems: 1
    items: {type: string, minLength: 1}
    description: A URL or a folder that holds `NAME/NAME.tsv.gz`, or a list of them to try in order.
  meta_runs:
    type: integer
    minimum: 0
    description: Random splits on which the meta-learners are scored. Outside the demo, 50 by default.
  allow_other_versions:
    type: boolean
    description: Go on with a study that was begun with other library versions.
  experiments:
    description: The searches to run on each split, by name. `null` leaves one out.
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: [object, "null"]
      additionalProperties: false
      properties:
        classifiers:
          type: array
          minItems: 1
          uniqueItems: true
          items: {type: string}
          description: Those that the search chooses among.
        protocol:
          enum: [paper, holdout]
          description: Trials are scored on the test fold, the default, or within the training fold.
        metric:
          enum: [balanced_accuracy, auc, log_loss]
          description: What selects the winner. The first is the default.
        inner_folds: {type: integer, minimum: 2, description: "Of the training fold, under `holdout`. By default, 3."}
        outer_folds:
          type: integer
          minimum: 2
          description: Replicate k tests on stratified fold k mod this, and not on a random fifth.
        trials: {$ref: "#/$defs/count", description: "By default, the study's."}
  classifiers:
    description: Changes to shipped classifiers, and new ones, by name.
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        estimator:
          type: string
          pattern: '^\w+(\.\w+)+$'
          description: A new classifier's import path. It gets `random_state` and `n_jobs=1`, if it takes them.
        scale: {type: boolean, description: "Whether a StandardScaler comes first, as it does by default."}
        takes_frames:
          type: boolean
          description: Whether it gets a DataFrame with categories and missing values, and not scaled numbers.
        symbolic: {type: boolean, description: Whether its model is a formula.}
        version: {$ref: "#/$defs/count", description: "Raise it, from 1, to rerun its experiments."}
        fixed: {type: object, description: Parameters to hold. A list is passed as a tuple.}
        space:
          description: Parameters to search, by name.
          type: object
          additionalProperties:
            type: object
            additionalProperties: false
            properties:
              low: {type: number, description: A range is of whole numbers if both ends are written as such.}
              high: {type: number, description: The range's other end.}
              log: {type: boolean, description: Whether it is searched on a log scale.}
              choices: {type: array, minItems: 1, uniqueItems: true, description: "Its values, in place of a range."}
              when:
                type: object
                minProperties: 1
                description: Search it only where these earlier parameters have this value, or one of this list.

$defs:
  count: {type: integer, minimum: 1}
  columns: {type: array, items: {type: [string, integer]}}
  name:
    title: letters, digits and _ . + -, starting with a letter or digit
    type: string
    pattern: '^[A-Za-z0-9][A-Za-z0-9_.+-]{0,99}$'
