# Every target does its own set-up, in a virtualenv.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint test-integration benchmark

demo: $(VENV)/.installed
	$(BIN)/stoker demo $(FOLDER)

test: $(VENV)/.installed
	$(BIN)/pytest tests/unit $(PYTEST_FLAGS)

lint: $(VENV)/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

test-integration: $(VENV)/.peers
	$(BIN)/pytest tests/integration $(PYTEST_FLAGS)

benchmark: $(VENV)/.peers
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m benchmarks $(FOLDER)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

$(VENV)/.peers: $(VENV)/.installed tests/integration/requirements.txt
	$(BIN)/pip install --quiet --requirement tests/integration/requirements.txt
	touch $@
