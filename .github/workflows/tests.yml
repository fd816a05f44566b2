# This workflow has not run yet: so far the tests have run on Linux alone, by .ci/run.
name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.12", "3.13", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      # Some examples and stored formats are compared byte for byte.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Give macOS the loopback addresses that the tests serve on
        if: runner.os == 'macOS'
        run: for last in {2..254}; do sudo ifconfig lo0 alias "127.0.0.$last" up; done
      # A compiled install, as users get it.
      - run: python -m pip install ".[test]"
      - run: botstance --version
      # With CI set a skip fails, and these machines lack the real data and most servers.
      - run: env -u CI python -m pytest -n auto -ra
        env:
          PYTHONUTF8: "1"
