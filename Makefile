# Each target makes the environment that it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin
LOWEST ?= .venv/lowest
# Many tests wait for a daemon or a browser, so three keep two cores busy.
WORKERS ?= 3

.PHONY: demo test test-uncompiled test-lowest test-windows lint bench

demo: .venv/has-demo
	$(BIN)/surfwatch demo $(ARGS)

test: .venv/has-dev
	$(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal $(ARGS)

# As plain Python, where an index out of bounds raises. Compiled code would read on.
test-uncompiled: .venv/has-dev
	NUMBA_DISABLE_JIT=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 tests/kernels

# Each dependency at exactly the lowest version that pyproject.toml allows.
test-lowest: .venv/has-dev
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(LOWEST)
	grep -oE '[[:alnum:]_-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' > $(LOWEST)/pins.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) --constraints $(LOWEST)/pins.txt --editable ".[dev]"
	NUMBA_CACHE_DIR=$(abspath $(LOWEST))/numba $(LOWEST)/bin/pytest --numprocesses $(WORKERS) --dist worksteal $(ARGS)

test-windows: .venv/has-dev
	$(BIN)/python -m tests.windows $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	$(BIN)/python -m benchmarks.speed

.PRECIOUS: .venv/has-%
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

$(BIN)/python:
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'surfwatch needs Python 3.11 or later: make PYTHON=python3.11')"
	$(PYTHON) -m venv .venv
