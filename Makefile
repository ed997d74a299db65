PYTHON ?= python3
BIN := .venv/bin
# Where `skillrag fetch` puts the benchmarks' questions.
DATA ?= $(shell $(BIN)/python -c 'from skillrag.storage.home import home; print(home())')/benchmarks

# Where Debian's python-flask-doc and python-requests-doc are.
DOCS ?= /usr/share/doc
# Empty for the default model.
MODEL ?=
WITH_MODEL := $(if $(MODEL),--model $(MODEL))

.PHONY: run test lint documentation prober recording benchmarks

run: .venv/.installed
	$(BIN)/skillrag serve --open

test: .venv/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# These remake what ships in assets/. They resume; after a change of prompt, use a new SKILLRAG_HOME.
prober: documentation
	$(BIN)/python -m scripts.prober $(DATA) $(WITH_MODEL)

documentation: .venv/.installed
	$(call index_documentation,flask)
	$(call index_documentation,requests)

recording: .venv/.installed
	$(BIN)/skillrag record $(WITH_MODEL) --name shipped
	$(BIN)/python -m scripts.ship shipped

benchmarks: .venv/.installed
	$(call benchmark,2wiki)
	$(call benchmark,musique)
	$(call benchmark,hotpotqa)
	$(call benchmark,nq)
	$(call benchmark,triviaqa)

# Sphinx's own files and generated lists are left out.
define index_documentation
mkdir -p $(DATA)/$(1)-docs
tar -C $(DOCS)/python-$(1)-doc/html -c \
	$(foreach name,_* genindex* py-modindex* search* objects.inv,--exclude './$(name)') . \
	| tar -C $(DATA)/$(1)-docs -x
$(BIN)/skillrag index $(DATA)/$(1)-docs --name $(1)-docs
endef

define benchmark
$(BIN)/skillrag study $(DATA)/$(1)/test.jsonl --name $(1) --collection $(1) --limit 80 $(WITH_MODEL) \
	$(foreach method,none single wide ircot flare probing skill,--method $(method))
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
