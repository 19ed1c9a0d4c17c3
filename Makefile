PYTHON ?= python3
BIN := .venv/bin
ARM := aarch64-unknown-linux-gnu
LINTED := aarch64-apple-darwin x86_64-pc-windows-msvc

.PHONY: demo test test-integrations test-platforms lint bench build wheels

demo: build
	$(BIN)/quickscore examples/breast_cancer.csv --true malignant --score logistic --by tumour_size

test: build
	cargo test --locked
	$(BIN)/pytest

# The oldest scikit-learn that can be patched, and the oldest Polars that can be read, stand apart
# from those that the other tests use.
test-integrations: build
	$(BIN)/python -m pip install --quiet --group integrations
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target .venv/oldest scikit-learn==1.7.2
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target .venv/oldest-polars polars==1.33.1
	$(BIN)/pytest tests/integrations
	PYTHONPATH=.venv/oldest $(BIN)/pytest tests/dropin/test_patching.py tests/dropin/test_scorers.py
	PYTHONPATH=.venv/oldest-polars $(BIN)/pytest $$(grep -rl --include='test_*.py' --exclude-dir=integrations polars tests)

# From Linux on x86-64, with the packages that .ci/run installs. Clippy links nothing, so it needs
# neither the other systems' libraries nor their Python.
test-platforms:
	rustup target add $(ARM) $(LINTED)
	PYO3_NO_PYTHON=1 PYO3_BUILD_EXTENSION_MODULE=1 \
		cargo clippy --locked --all-targets --all-features $(LINTED:%=--target %) -- -D warnings
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu" \
		cargo test --locked --target $(ARM)

lint: build
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	cargo fmt --check
	PYO3_PYTHON=$(CURDIR)/$(BIN)/python cargo clippy --locked --all-targets --all-features -- -D warnings

bench: build
	$(BIN)/pytest benches $(ARGS)

# Zig links against an old glibc, so the wheels need no container. Maturin finds it through PATH.
wheels: .venv/installed
	$(BIN)/python -m pip install --quiet --group wheels
	rustup target add x86_64-unknown-linux-gnu $(ARM)
	for target in x86_64-unknown-linux-gnu $(ARM); do \
		PATH="$(CURDIR)/$(BIN):$$PATH" maturin build --release --locked --zig \
			--compatibility manylinux2014 --target $$target --out dist || exit; \
	done

build: .venv/installed
	PIP_QUIET=1 VIRTUAL_ENV="$(CURDIR)/.venv" $(BIN)/maturin develop --release --locked --quiet
	$(BIN)/python -m compileall -q python

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --group dev
	touch $@
