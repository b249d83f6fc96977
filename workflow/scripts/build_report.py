import sys
from pathlib import Path

from symclass.reporting.build import build_report

sys.stderr = Path(snakemake.log[0]).open("w")  # noqa: SIM115
build_report(Path(snakemake.output.page).parent)
