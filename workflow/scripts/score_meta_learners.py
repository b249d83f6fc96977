import sys
from pathlib import Path

from symclass.analysis.scores import write_scores

sys.stderr = Path(snakemake.log[0]).open("w")  # noqa: SIM115
write_scores(Path(snakemake.output.meta_scores).parent)
