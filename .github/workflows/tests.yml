name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    name: Python ${{ matrix.python }} on ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.x"] # The oldest that is supported, and the newest that there is
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    env:
      PYTHONUTF8: "1" # The tests write their own files without naming an encoding.
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install -e ".[test]"
      - run: python -m pytest -q -rs -m "not browser"

  browser:
    name: In Chromium and under Pyodide
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.x"
      - uses: actions/setup-node@v4
        with:
          node-version: lts/*
      - run: python -m pip install -e ".[test,browser]" jupyterlab
      # The runner's image has Chromium. Should it ever lack it, --no-skips fails this step.
      - run: python -m pytest -q -m browser --no-skips
      - run: >-
          python -m tests.in_pyodide -q -m "not sweep"
          tests/core tests/engine tests/check tests/ops --ignore tests/ops/test_every_primitive.py

  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install -e ".[test,lint,docs]"
      - run: ruff check . && ruff format --check .
      - run: mypy --strict -p tinygrad_edu
      - run: lint-imports
      - run: python -m sphinx -W docs build/manual
