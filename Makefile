PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv/oldest
PYTEST := pytest -q -n auto --dist worksteal
SUITES := classic grouping-simulation coloring-gaps hierarchy-gaps entropy-gaps summary-gaps
# The folder with the tables of experts' models, which do not ship. See results/README.md.
export EXPERTS
# Khiops's co-clustering program, and the folder of five tables that do not ship either.
export KHIOPS TABLES

.PHONY: demo test test-oldest lint results

demo: .venv/installed
	$(BIN)/gapless group mobility_erikson_ew
	@echo
	$(BIN)/gapless color nursery_tenth --bound parents,has_nurs,form,children
	@echo
	$(BIN)/gapless summarize vote

test: .venv/installed-dev
	$(BIN)/python -m $(PYTEST)

# The tests, with the lowest version of every dependency that pyproject.toml allows.
test-oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	sed -nE 's/.*"([a-z-]+)(\[[a-z]+\])?>=([^"]+)".*/\1==\3/p' pyproject.toml > $(OLDEST)/pins.txt
	$(OLDEST)/bin/python -m pip install --quiet --constraint $(OLDEST)/pins.txt --editable '.[dev]'
	NUMBA_CACHE_DIR=$(CURDIR)/$(OLDEST)/kernels $(OLDEST)/bin/python -m $(PYTEST)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

results: $(SUITES:%=results-%) $(if $(EXPERTS),results-experts) $(if $(KHIOPS),results-mdl)

results-%: .venv/installed
	$(BIN)/gapless bench $(or $(wildcard results/suites/$*.toml),$*) --out studies/$*
	rm -rf studies/$*/report
	$(BIN)/gapless report studies/$* > /dev/null
	rm -rf results/$* && mkdir -p results/$*
	cp studies/$*/report/summary.md studies/$*/report/summary.csv results/$*
	cp studies/$*/report/*-$(if $(filter grouping-simulation,$*),size,gaps).png results/$*

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/installed
