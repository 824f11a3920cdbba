PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint install reference

demo: install
	$(BIN)/genesieve demo demo

test: install
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# The schema and the two reference pages that come from the code.
reference: install
	$(BIN)/python scripts/write_reference.py

install: .venv/installed

# Without bytecode every start takes two seconds longer.
.venv/installed: pyproject.toml envs/requirements.txt envs/requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "genesieve needs Python 3.11 or later")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --compile -r envs/requirements.txt -r envs/requirements-dev.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q src
	touch $@
