PYTHON ?= python3 python3.13 python3.12 python3.11
IS_SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))
SUPPORTED = $(shell for each in $(PYTHON); do $$each -c '$(IS_SUPPORTED)' 2>/dev/null && echo $$each; done)
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: run demo test lint acceptance starter docs constraints

run: .venv/base
	$(BIN)/hauberk serve $(ARGS)

demo: .venv/base
	$(BIN)/hauberk demo

test: lint
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The full form of the long runs. Like `starter`, it needs HAUBERK_CORPORA.
acceptance: .venv/dev
	$(BIN)/pytest -m acceptance --timeout 3600 $(ARGS)

starter: .venv/base
	$(BIN)/python -m hardening.starter "$(HAUBERK_CORPORA)"

docs: .venv/base
	$(BIN)/python -m hauberk.reference > docs/configuration.md

constraints: .venv/dev
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

$(BIN)/pip:
	$(or $(firstword $(SUPPORTED)),$(error Hauberk needs Python 3.11 to 3.13; name one with PYTHON=)) -m venv .venv

.venv/base: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev,transformers,cascade,openattack,ocr,postgresql,dask]'
	touch $@ .venv/base
