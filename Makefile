PYTHON ?= $(or $(shell command -v python$$(cat .python-version)),python3)
BIN := .venv/bin
TORCH_CPU := https://download.pytorch.org/whl/cpu

.PHONY: run test test-oldest test-newest lint format bench

run: .venv/.installed
	$(BIN)/python -m idg_lightning +experiment=sample

test: lint
	$(BIN)/pytest -q -n 2 --dist loadfile

# The same tests on the floors in pyproject.toml, and on the latest releases.
test-oldest: RESOLUTION := lowest-direct
test-newest: RESOLUTION := highest
test-oldest test-newest: .venv/.installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-$@
	$(BIN)/uv pip install --quiet --python .venv-$@ --resolution $(RESOLUTION) --editable '.[test]'
	.venv-$@/bin/pytest -q -n 2 --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.installed-dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# make bench ARGS="--device cuda"; see docs/performance.md
bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks $(MODEL) $(ARGS)

# On Linux, PyPI's torch brings gigabytes of GPU libraries. If the CPU build cannot be had, that one is taken after all.
.venv/pyvenv.cfg: .python-version
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("Python 3.14 or later is needed. Name one: make PYTHON=...")'
	$(PYTHON) -m venv --clear .venv
	@if [ "$$(uname)" = Linux ] && ! command -v nvidia-smi >/dev/null; then \
	  $(BIN)/python -m pip install --quiet --no-deps --retries 1 --index-url $(TORCH_CPU) --constraint constraints.txt torch 2>/dev/null \
	    || echo "torch's CPU build is out of reach, so the one from PyPI is taken."; \
	fi

.venv/.installed: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.installed
