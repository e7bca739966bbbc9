PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

.PHONY: demo test test-system test-lowest lint docs

demo: .venv/installed
	$(BIN)/snakemake --cores all --config study=studies/quickstart.yaml
	@echo
	@echo "The report is at $(CURDIR)/results/quickstart/report.html"
	@echo
	@cat results/quickstart/report-files/verdicts.txt

test: .venv/installed-dev
	$(PYTEST) -m "not slow"

test-system: .venv/installed-dev
	$(PYTEST) -m slow

test-lowest: .venv/installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" .ci/lowest-versions

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python docs/make_api.py
	$(BIN)/surrogate schema > docs/study.schema.json

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"surrogate-core needs Python 3.11 or newer. Try: make demo PYTHON=python3.11")'
	$(PYTHON) -m venv .venv || { rm -f $@; exit 1; }

.venv/installed: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --editable .
	$(BIN)/python -m compileall -q surrogate_core
	$(BIN)/python -c "import surrogate_core.models.compiled, surrogate_core.optimize.solver"
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@
