name: memkb check
on:
  pull_request:
  push:
    branches: [@BRANCH@]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install memkb
        run: pip install "${SOURCE:?Set the repository variable MEMKB_SOURCE to a git URL or wheel of memkb}"
        env:
          SOURCE: ${{ vars.MEMKB_SOURCE }}
      - run: memkb check
        env:
          MEMKB_KB: @BASE@
