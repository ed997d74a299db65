PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint assets

run: .venv/.installed
	$(BIN)/skillrag serve --open

test: .venv/.installed-dev
	$(BIN)/pytest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Remakes the shipped prober and study. It resumes; after a change of prompt, use a new SKILLRAG_HOME.
assets: .venv/.installed
	$(BIN)/skillrag calibrate
	$(BIN)/skillrag study starter --name shipped --limit 64 --method none --method single --method skill
	$(BIN)/python -m skillrag.study.shipping shipped

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --editable '.[dev]'
	touch $@ .venv/.installed
