PYTHON ?= python3
BIN := .venv/bin
# Where `skillrag fetch` puts the benchmarks' questions.
DATA ?= $(shell $(BIN)/python -c 'from skillrag.storage.home import home; print(home())')/benchmarks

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
	$(BIN)/python -m scripts.ship shipped

benchmarks: .venv/.installed
	$(call benchmark,2wiki)
	$(call benchmark,musique)
	$(call benchmark,hotpotqa)
	$(call benchmark,nq)
	$(call benchmark,triviaqa)

define benchmark
$(BIN)/skillrag study $(DATA)/$(1)/test.jsonl --name $(1) --collection $(1) --limit 80 \
	$(foreach method,none single wide probing skill,--method $(method))
$(BIN)/python -m scripts.ship $(1)
endef

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --editable '.[dev]'
	touch $@ .venv/.installed
