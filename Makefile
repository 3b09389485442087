PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs oldest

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

# The quick tests that need no host, on the lowest versions that pyproject.toml allows.
OLDEST := .venv/oldest
OLDEST_TESTS := $(addprefix tests/test_,cli.py estimate.py inputs.py kernel_cache.py plots.py timeseries.py)

oldest: .venv/dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(OLDEST)
	$(BIN)/uv pip install --quiet --python $(OLDEST) pytest hypothesis
	$(BIN)/uv pip install --quiet --python $(OLDEST) --resolution lowest-direct \
		--requirements pyproject.toml --extra files --extra plot --editable .
	NUMBA_CACHE_DIR=$(abspath $(OLDEST))/kernels $(OLDEST)/bin/python -m pytest -q $(OLDEST_TESTS)

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/dev: .venv/base
	$(BIN)/python -m pip install --quiet -e ".[dev]"
	touch $@
