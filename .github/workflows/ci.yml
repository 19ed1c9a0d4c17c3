name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14"
      - run: .ci/run

  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14"
      - run: cargo test --locked
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist
          manylinux: auto
      - name: Test the wheel
        run: |
          python -m pip install "pip>=25.1"
          python -m pip install --group dev dist/*.whl
          python -m pytest
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.os }}
          path: dist

  # Free-threaded Python cannot load the wheels above, which are for the stable ABI.
  free-threaded-wheel:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14t"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist --interpreter python3.14t
          manylinux: auto
      # Polars has no free-threaded release, and the count of scikit-learn's own tests differs.
      - name: Test the wheel
        run: |
          python -m pip install "pip>=25.1"
          python -m pip install --group test dist/*.whl
          grep -L polars tests/{batch,dropin}/test_*.py |
            xargs python -m pytest --deselect tests/dropin/test_sklearn_suite.py
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-free-threaded
          path: dist

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v7
        with:
          name: sdist
          path: dist
