PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

PYTEST := $(BIN)/pytest -n 2 --dist loadgroup --no-loadscope-reorder
# The tests that start no server, browser or cluster, and one command through the driver.
QUICK := $(addprefix tests/,evaluation models io pipeline analysis cli data evolution physics sources tuning)
QUICK += tests/studies/test_new_command.py

.PHONY: demo lint check test bench

demo: .venv/installed
	$(BIN)/fluxml run nee --out results/demo

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint
	$(PYTEST) --quiet $(QUICK)

test: lint
	$(PYTEST)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@

# The peers get an environment of their own. BENCH takes names and options: BENCH="tcn --device cuda".
bench: .venv-bench/installed
	PATH=$(CURDIR)/.venv-bench/bin:$$PATH .venv-bench/bin/python -m benchmarks $(BENCH)

.venv-bench/installed: pyproject.toml constraints.txt benchmarks/peers.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet -c constraints.txt -r benchmarks/peers.txt -e ".[dev]"
	touch $@
