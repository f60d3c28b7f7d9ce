PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PIP := "$(BIN)/python" -m pip install --quiet --disable-pip-version-check --constraint .ci/constraints.txt
PYTEST := "$(BIN)/python" -m pytest
TOOLS ?= $(abspath .tools)
export NO_MKDOCS_2_WARNING := 1

.PHONY: demo test lint test-long test-semantic test-postgres test-tools test-clients test-forges test-model bench generate

$(VENV)/core: pyproject.toml bin/memkb-front
	@echo "Installing memkb into $(VENV) ..."
	@$(PYTHON) -m venv "$(VENV)"
	@$(PIP) --editable .
	@touch "$@"

$(VENV)/all: $(VENV)/core
	$(PIP) --editable '.[test,lint,semantic,postgres]'
	@touch "$@"

demo: $(VENV)/core
	@"$(BIN)/python" scripts/demo.py $(if $(FROM),"$(FROM)")

test: $(VENV)/all
	@sh scripts/need-browser.sh "$(BIN)"
	$(PYTEST) -n auto

lint: $(VENV)/all
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

# 200 kills, 100 random team histories, and thousands of examples for each property.
test-long: $(VENV)/all
	TEST_KILLS=200 TEST_RUNS=50 TEST_EXAMPLES=200 HYPOTHESIS_PROFILE=long $(PYTEST) -n auto -k 'stateful or faults or fuzz or shell or redact or round_trip or schemathesis'

test-semantic: $(VENV)/all
	$(PYTEST) -m 'semantic and not postgres'

test-postgres: $(VENV)/all
	sh scripts/with-postgres.sh "$(TOOLS)" $(PYTEST) -n auto -m postgres

test-tools: $(VENV)/all
	sh scripts/with-tools.sh "$(TOOLS)" $(PYTEST) -n auto -m tools

test-clients: $(VENV)/all
	sh scripts/with-clients.sh "$(TOOLS)" $(PYTEST) -m clients

test-forges: $(VENV)/all
	sh scripts/with-forges.sh "$(TOOLS)" $(PYTEST) -n auto -m forges

test-model: $(VENV)/all
	$(PIP) gguf safetensors
	sh scripts/with-model.sh "$(TOOLS)" "$(BIN)/python" -m pytest -m model

bench: $(VENV)/all
	"$(BIN)/python" benchmarks/run.py $(ONLY)

# The plugin's files and the manual's command reference.
generate: $(VENV)/core
	"$(BIN)/python" scripts/generate.py
