PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
INSTALLED := .venv/installed
# cartesian is installed without its dependencies. pyproject.toml gives the reason.
CARTESIAN := --no-deps cartesian==0.1.10
COMPILE_ALL := -c "from symclass.engine import compile_all; compile_all()"
PYTEST := -m pytest --numprocesses 2 --dist loadfile

# Without pipefail, `make run` would succeed even if Snakemake failed.
SHELL := /bin/bash -o pipefail

.PHONY: run docs compile test test-quick test-lowest test-newest lint install test-databases test-slurm benchmark

run: compile
	@echo "Running the demo: 36 small searches, and then their report."
	@$(BIN)/snakemake --cores $(CORES) --quiet host reason 2>&1 | $(BIN)/python tools/progress.py
	@echo "Open $(CURDIR)/reports/demo/index.html"

# Open site/index.html. Search needs a server: python3 -m http.server --bind 127.0.0.1 --directory site
docs: $(INSTALLED)
	$(BIN)/python tools/reference.py
	$(BIN)/python tools/build_site.py

# Compile the engine now, so that the first `symclass select` does not have to.
compile: $(INSTALLED)
	$(BIN)/python -c "from symclass.registry import warm_up_defaults; warm_up_defaults()"

test: lint
	$(BIN)/python $(COMPILE_ALL)
	OMP_NUM_THREADS=1 $(BIN)/python $(PYTEST)

# Leaves out the tests that are marked as slow.
test-quick: $(INSTALLED)
	$(BIN)/ruff check .
	OMP_NUM_THREADS=1 $(BIN)/python $(PYTEST) -m "not slow"

# The same tests, with each `>=` of pyproject.toml's dependencies read as `==`. torch stays as pinned.
test-lowest:
	mkdir -p .venv-lowest
	sed -nE '/^dependencies/,/^]/s/^ *"(.+)>=(.+)",$$/\1==\2/p' pyproject.toml | grep -v ^torch > .venv-lowest/floors.txt
	grep ^torch== envs/requirements.txt >> .venv-lowest/floors.txt
	$(call test-in,.venv-lowest,--constraint .venv-lowest/floors.txt)

# The same tests, with whatever pip resolves today. Name a recent Python: make test-newest PYTHON=...
test-newest:
	$(call test-in,.venv-newest,--upgrade --upgrade-strategy eager)

define test-in
	test -x $(1)/bin/pip || $(PYTHON) -m venv $(1)
	$(1)/bin/pip install $(2) --editable ".[test]"
	$(1)/bin/pip install $(CARTESIAN)
	NUMBA_CACHE_DIR=$(CURDIR)/$(1)/numba $(1)/bin/python $(COMPILE_ALL)
	NUMBA_CACHE_DIR=$(CURDIR)/$(1)/numba OMP_NUM_THREADS=1 $(1)/bin/python $(PYTEST)
endef

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

# Needs Debian's mariadb-server and default-jre-headless.
test-databases: $(INSTALLED)
	$(BIN)/pip install pymysql pyspark
	SYMCLASS_DATABASES="mariadb spark" $(BIN)/pytest -k "mariadb or spark" tests/formulas

# Needs root and Debian's Slurm packages: see docs/cluster.md.
test-slurm: $(INSTALLED)
	tests/slurm/with-slurm.sh $(BIN)/pytest tests/slurm

benchmark: $(INSTALLED)
	@test -n "$(PMLB)" || { echo "Name a folder in PMLB's layout: make benchmark PMLB=folder"; exit 1; }
	$(BIN)/python benchmarks/interfaces.py
	$(BIN)/python benchmarks/engine.py "$(PMLB)"
	$(BIN)/python benchmarks/threads.py
	$(BIN)/python benchmarks/own_parts.py "$(PMLB)"
	$(BIN)/python benchmarks/scaling.py docs/results/scaling.png
	$(BIN)/python benchmarks/dnn.py "$(PMLB)"
	$(BIN)/python benchmarks/replicate.py

install: $(INSTALLED)

$(INSTALLED): pyproject.toml envs/requirements.txt
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'Python 3.11 or newer is needed: try make PYTHON=python3.11')"
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --requirement envs/requirements.txt --editable .
	$(BIN)/pip install $(CARTESIAN)
	touch $@
