PYTHON ?= python3
BIN := .venv/bin
# Where `skillrag fetch` puts the benchmarks' questions.
DATA ?= $(shell $(BIN)/python -c 'from skillrag.home import home; print(home())')/benchmarks

.PHONY: run test lint prober recording benchmarks

run: .venv/.installed
	$(BIN)/skillrag serve --open

test: .venv/.installed-dev
	$(BIN)/pytest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# These remake what ships in assets/. They resume; after a change of prompt, use a new SKILLRAG_HOME.
prober: .venv/.installed
	$(BIN)/skillrag calibrate --limit 200 --try-skills 70 --set starter starter \
		$(foreach name,hotpotqa nq triviaqa,--set $(DATA)/$(name)/train.jsonl $(name))

recording: .venv/.installed
	$(BIN)/skillrag record --name shipped
	$(BIN)/python -m skillrag.study.shipping shipped

benchmarks: .venv/.installed
	$(call benchmark,2wiki,80)
	$(call benchmark,musique,80)
	$(call benchmark,hotpotqa,80)
	$(call benchmark,nq,80)
	$(call benchmark,triviaqa,80)

define benchmark
$(BIN)/skillrag study $(DATA)/$(1)/test.jsonl --name $(1) --collection $(1) --limit $(2) \
	$(foreach method,none single wide probing skill,--method $(method))
$(BIN)/python -m skillrag.study.shipping $(1)
endef

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --editable '.[dev]'
	touch $@ .venv/.installed
