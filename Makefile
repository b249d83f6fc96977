PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test lint install test-slurm benchmark

run: $(INSTALLED)
	$(BIN)/snakemake --cores $(CORES)
	@echo "$(CURDIR)/reports/demo/index.html"

test: lint
	$(BIN)/python -c "from symclass.engine import compile_all; compile_all()"
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

# Needs root and Debian's Slurm packages: see docs/cluster.md.
test-slurm: $(INSTALLED)
	tests/slurm/with-slurm.sh $(BIN)/pytest tests/slurm

benchmark: $(INSTALLED)
	@test -n "$(PMLB)" || { echo "Name a folder in PMLB's layout: make benchmark PMLB=folder"; exit 1; }
	$(BIN)/pip install pyoperon==0.6.2
	$(BIN)/python benchmarks/engine.py "$(PMLB)"
	$(BIN)/python benchmarks/scaling.py docs/scaling.png
	$(BIN)/python benchmarks/dnn.py "$(PMLB)"
	$(BIN)/python benchmarks/replicate.py

install: $(INSTALLED)

$(INSTALLED): pyproject.toml envs/requirements.txt
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'Python 3.11 or newer is needed: try make PYTHON=python3.11')"
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --requirement envs/requirements.txt --editable .
	touch $@
