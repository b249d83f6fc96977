study: paper-library
description: The paper's whole experiment, with GPLearnClf on gplearn and CartesianClf on cartesian.
datasets: {min_rows: 1} # A filter that every PMLB dataset passes.
replicates: 20
trials: 100
backend: library
