PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test studies spark benchmarks lint reference samples picture

demo: .venv/installed
	$(BIN)/prespec run specs/quickstart.study --out out/quickstart

test: .venv/installed
	$(BIN)/pytest -q -n auto -m "not slow and not spark"

studies: .venv/installed
	$(BIN)/pytest -q -n auto -m "slow and not spark"

spark: .venv/installed
	$(BIN)/pytest -q -m spark

benchmarks: .venv/installed
	@$(BIN)/python -m benchmarks $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

reference: .venv/installed
	$(BIN)/python -m prespec.compiler.reference > docs/functions.md

samples: .venv/installed
	$(BIN)/python tests/fixtures/write_samples.py

picture: .venv/installed
	$(BIN)/python tests/support/picture.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	$(BIN)/python -m compileall -q dsl compiler runtime cli
	touch $@
