PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-integrations lint bench build

demo: build
	$(BIN)/quickscore examples/breast_cancer.csv --true malignant --score logistic --by tumour_size

test: build
	cargo test --locked
	$(BIN)/pytest

# The oldest scikit-learn that can be patched stands apart from the one that the other tests use.
test-integrations: build
	$(BIN)/python -m pip install --quiet --group integrations
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target .venv/oldest scikit-learn==1.7.2
	$(BIN)/pytest tests/integrations
	PYTHONPATH=.venv/oldest $(BIN)/pytest tests/dropin/test_patching.py tests/dropin/test_scorers.py

lint: build
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	cargo fmt --check
	PYO3_PYTHON=$(CURDIR)/$(BIN)/python cargo clippy --locked --all-targets --all-features -- -D warnings

bench: build
	$(BIN)/pytest benches $(ARGS)

build: .venv/installed
	PIP_QUIET=1 VIRTUAL_ENV="$(CURDIR)/.venv" $(BIN)/maturin develop --release --locked --quiet
	$(BIN)/python -m compileall -q python

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --group dev
	touch $@
