PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PIP := "$(BIN)/python" -m pip install --quiet --disable-pip-version-check --constraint .ci/constraints.txt
PYTEST := "$(BIN)/python" -m pytest
TOOLS ?= $(abspath .tools)
export NO_MKDOCS_2_WARNING := 1

.PHONY: demo test lint test-long test-semantic test-postgres test-tools test-clients test-forges test-model bench generate

# pip's output is shown only if it fails.
install = @$(PIP) --editable '$(1)' >"$(VENV)/pip.log" 2>&1 || { cat "$(VENV)/pip.log"; exit 1; }

$(VENV)/core: pyproject.toml bin/memkb-front
	@echo "Installing memkb into $(VENV) ..."
	@$(PYTHON) -m venv "$(VENV)"
	$(call install,.)
	@touch "$@"

# Each target installs only the extras that it needs.
$(VENV)/extra-%: $(VENV)/core
	@echo "Installing the extra $* ..."
	$(call install,.[$*])
	@touch "$@"

demo: $(VENV)/core
	@"$(BIN)/python" scripts/demo.py $(if $(FROM),"$(FROM)")

test: $(VENV)/extra-test
	@sh scripts/need-browser.sh "$(BIN)"
	$(PYTEST) -n auto

# mypy checks the modules of every extra, and so needs their libraries.
lint: $(addprefix $(VENV)/extra-,lint llm postgres semantic)
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

# The same suite with 200 kills, 100 random team histories, and thousands of examples for each property.
test-long: $(VENV)/extra-test
	TEST_KILLS=200 TEST_RUNS=50 TEST_EXAMPLES=200 HYPOTHESIS_PROFILE=long $(PYTEST) -n auto

test-semantic: $(VENV)/extra-test $(VENV)/extra-semantic
	$(PYTEST) -m 'semantic and not postgres'

test-postgres: $(VENV)/extra-test $(VENV)/extra-postgres $(VENV)/extra-semantic
	sh scripts/with-postgres.sh "$(TOOLS)" $(PYTEST) -n auto -m postgres

test-tools: $(VENV)/extra-test
	sh scripts/with-tools.sh "$(TOOLS)" $(PYTEST) -n auto -m tools

test-clients: $(VENV)/extra-test
	sh scripts/with-clients.sh "$(TOOLS)" $(PYTEST) -m clients

test-forges: $(VENV)/extra-test
	sh scripts/with-forges.sh "$(TOOLS)" $(PYTEST) -n auto -m forges

test-model: $(VENV)/extra-test
	$(PIP) gguf safetensors
	sh scripts/with-model.sh "$(TOOLS)" "$(BIN)/python" -m pytest -m model

bench: $(VENV)/extra-test
	"$(BIN)/python" benchmarks/run.py $(ONLY)

# The plugin's files and the manual's references for the commands and the API.
generate: $(VENV)/core
	"$(BIN)/python" scripts/generate.py
