name: test
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0  # some tests compare with a released commit
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # Windows has no make, so these are the steps of `make test`.
      - run: python -m venv .venv
      - run: echo "$GITHUB_WORKSPACE/.venv/${{ runner.os == 'Windows' && 'Scripts' || 'bin' }}" >> "$GITHUB_PATH"
      - run: python -m pip install --constraint .ci/constraints.txt --editable '.[test]'
      - run: python -m playwright install --with-deps chromium
      - run: python -m pytest -n auto
