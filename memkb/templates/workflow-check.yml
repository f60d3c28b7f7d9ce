name: memkb check
on:
  pull_request:
    paths: @PATHS@
  push:
    branches: [@BRANCH@]
    paths: @PATHS@
permissions:
  contents: read
env:
  # Where pip gets memkb from. A job for a fork is given no variables, and uses the quoted one.
  SOURCE: "${{ vars.MEMKB_SOURCE || '@SOURCE@' }}"
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0  # the summary compares with the default branch
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install memkb and check the lessons
        run: |
          if [ -z "$SOURCE" ] && [ "$FROM_FORK" = true ]; then
            echo "::warning::The lessons were not checked. Write memkb's source into this workflow."
            exit 0
          fi
          pip install "${SOURCE:?Write a git URL or wheel of memkb into this workflow, as SOURCE}"
          memkb check
        env:
          MEMKB_KB: @BASE@
          FROM_FORK: ${{ github.event.pull_request.head.repo.fork }}
