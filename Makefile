PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench build

demo: build
	$(BIN)/quickscore examples/breast_cancer.csv --true malignant --score logistic --by tumour_size

test: build
	cargo test --locked
	$(BIN)/pytest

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
