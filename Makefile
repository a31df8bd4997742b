# `make demo` and `make test` set up what they need in .venv. `make readers` needs a C++ compiler and Node.

PYTHON ?= python3
# The release that the tests run against. Any from 2.4 works: make test TORCH=torch
TORCH ?= torch==2.13.0
BIN := .venv/bin
OTHER_READERS := tests/conformance/test_other_readers.py
QUICK_TESTS := tests/container tests/graph tests/conformance/test_suite.py tests/test_imports.py \
	tests/formats/test_delimited.py tests/formats/test_arrays_and_tables.py tests/formats/test_column_types.py

.PHONY: demo quick test lint readers test-readers check-readers compare-readers reference benchmarks

.venv/core: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/dev: .venv/core
	$(BIN)/pip install -q "$(TORCH)"
	$(BIN)/pip install -q -e ".[dev]"
	touch $@

demo: .venv/core
	mkdir -p build
	$(BIN)/gformat convert examples/trade.csv build/trade.gf --num-partitions 3 --force
	$(BIN)/gformat inspect build/trade.gf
	$(BIN)/gformat validate build/trade.gf
	$(BIN)/python examples/read_graph.py build/trade.gf

quick: .venv/dev
	$(BIN)/python -m pytest -q -n 2 --dist worksteal $(QUICK_TESTS)

test: .venv/dev
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist worksteal --ignore $(OTHER_READERS)

readers:
	cmake -S readers/cpp -B readers/cpp/build --log-level=WARNING
	cmake --build readers/cpp/build --parallel 2
	cd readers/ts && npm ci --loglevel=error && npm run build

test-readers: check-readers compare-readers

check-readers: readers
	readers/cpp/check
	cd readers/ts && npm run check

compare-readers: .venv/dev readers
	GFORMAT_REQUIRE_READERS=1 $(BIN)/python -m pytest -q -n 2 --dist worksteal $(OTHER_READERS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/dev
	$(BIN)/python tools/generate_reference.py

# make benchmarks ARGS="sampling --corpus FOLDER"
benchmarks: .venv/dev
	$(BIN)/python tools/benchmarks/run.py $(ARGS)
