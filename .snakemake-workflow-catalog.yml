usage:
  mandatory-flags:
    desc: >-
      The Snakefile imports the symclass package, so first run `pip install .` in a clone.
    flags: ""
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
