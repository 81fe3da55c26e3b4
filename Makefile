# Each target does its own set-up, in .venv and .tools.
PYTHON ?= python3
BIN := .venv/bin
EXTRAS := cluster,mcp,models,serve,web

.PHONY: demo test test-full test-editor lint extension bench reference

demo: .venv/.base
	$(BIN)/rattish run samples/word-counts

test: .venv/.dev
	$(BIN)/pytest -q -n auto -m "not full"

test-full: .venv/.full programs
	$(MAKE) -C lsp/vscode mermaid
	$(BIN)/pytest -q -n auto -m full

test-editor: .venv/.dev programs
	$(MAKE) -C lsp/vscode test-editor

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/.base
	$(BIN)/python -m rattish.reference docs/reference
	$(BIN)/rattish compile --schema -o docs/reference/graph.schema.json

extension:
	$(MAKE) -C lsp/vscode package

bench: .venv/.bench
	scripts/need-programs parallel:parallel
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m benchmarks $(ONLY)

.PHONY: programs
programs:
	scripts/need-programs chromium:chromium dot:graphviz bwrap:bubblewrap krb5-config:libkrb5-dev

.venv/.base: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.dev: .venv/.base
	$(BIN)/python -m pip install -q -e ".[$(EXTRAS)]" --group dev
	touch $@

.venv/.full: .venv/.dev
	$(BIN)/python -m pip install -q -e ".[embeddings]"
	touch $@

.venv/.bench: .venv/.dev
	$(BIN)/python -m pip install -q --group bench
	touch $@
