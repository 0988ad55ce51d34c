PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
# Two test processes, with a thread each
PYTEST = OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

.PHONY: demo test test-all check bench install

demo: $(INSTALLED)  ## train and test our retriever on the synthetic demo kitchen
	$(BIN)/lightning fit --config configs/gsir.yaml

test: $(INSTALLED)  ## all but the tests marked slow
	$(PYTEST) -m "not slow"

test-all: $(INSTALLED)
	$(PYTEST)

check: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	touch $@
