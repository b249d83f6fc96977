$schema: https://json-schema.org/draft/2020-12/schema
description: A study. config/README.md explains each key.
type: object
additionalProperties: false
# Once the demo's keys have filled the gaps.
required: [study, description, seed, datasets, replicates, trials, dataset_hours, backend,
  pmlb_source, meta_runs, experiments]
properties:
  study: {$ref: "#/$defs/name"}
  description: {type: string}
  baselines: {type: [string, "null"], minLength: 1}
  focus: {type: [string, "null"]}
  seed: {type: integer}
  datasets:
    type: [array, object]
    minItems: 1
    items:
      type: [string, object]
      required: [path, target]
      additionalProperties: false
      properties:
        path: {type: string}
        target: {type: [string, integer]}
        name: {$ref: "#/$defs/name"}
        ignore: {$ref: "#/$defs/columns"}
        categorical: {$ref: "#/$defs/columns"}
        keep: {$ref: "#/$defs/columns"}
        encoding: {type: string}
    additionalProperties: false
    properties:
      min_rows: {$ref: "#/$defs/count"}
      max_rows: {$ref: "#/$defs/count"}
      min_features: {$ref: "#/$defs/count"}
      max_features: {$ref: "#/$defs/count"}
      min_classes: {$ref: "#/$defs/count"}
      max_classes: {$ref: "#/$defs/count"}
      exclude: {type: array, items: {type: string}}
  replicates: {$ref: "#/$defs/count"}
  min_completed: {type: [integer, "null"], minimum: 1}
  trials: {$ref: "#/$defs/count"}
  dataset_hours: {type: number, exclusiveMinimum: 0, maximum: 1000000}
  replicate_hours: {type: [number, "null"], exclusiveMinimum: 0, maximum: 1000000}
  backend: {enum: [compiled, library]}
  pmlb_source:
    type: [string, array]
    minLength: 1
    minItems: 1
    items: {type: string, minLength: 1}
  meta_runs: {type: integer, minimum: 0}
  allow_other_versions: {type: boolean}
  experiments:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: [object, "null"]
      additionalProperties: false
      properties:
        classifiers: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
        protocol: {enum: [paper, holdout]}
        inner_folds: {type: integer, minimum: 2}
        trials: {$ref: "#/$defs/count"}
  classifiers:
    type: object
    propertyNames: {$ref: "#/$defs/name"}
    additionalProperties:
      type: object
      additionalProperties: false
      properties:
        estimator: {type: string, pattern: '^\w+(\.\w+)+$'}
        scale: {type: boolean}
        symbolic: {type: boolean}
        version: {$ref: "#/$defs/count"}
        fixed: {type: object}
        space:
          type: object
          additionalProperties:
            type: object
            additionalProperties: false
            properties:
              low: {type: number}
              high: {type: number}
              log: {type: boolean}
              choices: {type: array, minItems: 1, uniqueItems: true}

$defs:
  count: {type: integer, minimum: 1}
  columns: {type: array, items: {type: [string, integer]}}
  name:
    description: letters, digits and _ . + -, starting with a letter or digit
    type: string
    pattern: '^[A-Za-z0-9][A-Za-z0-9_.+-]{0,99}$'
