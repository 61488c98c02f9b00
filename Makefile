PYTHON ?= python3
BIN := .venv/bin
SUITES := classic grouping-simulation coloring-gaps hierarchy-gaps entropy-gaps

.PHONY: demo test lint results

demo: .venv/installed
	$(BIN)/gapless group mobility_erikson_ew
	@echo
	$(BIN)/gapless color nursery_tenth --bound parents,has_nurs,form,children
	@echo
	$(BIN)/gapless lowest vote --kind u-tree --size 5

test: .venv/installed-dev
	$(BIN)/python -m pytest -q -n auto --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

results: $(SUITES:%=results-%)

results-%: .venv/installed
	$(BIN)/gapless bench $* --out studies/$*
	$(BIN)/gapless report studies/$* > /dev/null
	rm -rf results/$* && mkdir -p results/$*
	cp studies/$*/report/summary.md studies/$*/report/summary.csv studies/$*/report/*.png results/$*

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/installed
