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
	$(BIN)/python -m scripts.recording $(WITH_MODEL)

benchmarks: documentation
	$(BIN)/python -m scripts.benchmarks $(DATA) $(WITH_MODEL)

# Sphinx's own files and generated lists are left out.
define index_documentation
mkdir -p $(DATA)/$(1)-docs
tar -C $(DOCS)/python-$(1)-doc/html -c \
	$(foreach name,_* genindex* py-modindex* search* objects.inv,--exclude './$(name)') . \
	| tar -C $(DATA)/$(1)-docs -x
$(BIN)/skillrag index $(DATA)/$(1)-docs --name $(1)-docs
endef

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --editable '.[dev]'
	touch $@ .venv/.installed
