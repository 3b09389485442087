PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs

demo: .venv/base
	$(BIN)/cmitest examples/garden.csv -x sunshine -y growth --seed 0
	$(BIN)/cmitest examples/garden.csv -x sunshine -y growth -z temperature --seed 0

test: .venv/dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2 --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

docs: .venv/dev
	$(BIN)/mkdocs build --strict

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv -e .
	touch $@

# uv, unlike pip, passes over a package's cap on Python. DoWhy caps it at 3.13, and works on 3.14.
.venv/dev: .venv/base
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv -e ".[dev]"
	touch $@
