# GitHub Pages may be public even if this repository is private. See Settings > Pages.
name: memkb pages
on:
  push:
    branches: [@BRANCH@]
permissions:
  contents: read
  pages: write
  id-token: write
concurrency: pages
jobs:
  pages:
    runs-on: ubuntu-latest
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0  # each lesson's page shows its history
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install memkb
        run: pip install "${SOURCE:?Write a git URL or wheel of memkb into this workflow, as SOURCE}"
        env:
          SOURCE: "${{ vars.MEMKB_SOURCE || '@SOURCE@' }}"
      - run: memkb check && memkb site build --out "$RUNNER_TEMP/site"
        env:
          MEMKB_KB: @BASE@
      - uses: actions/upload-pages-artifact@v5
        with:
          path: ${{ runner.temp }}/site
      - id: deploy
        uses: actions/deploy-pages@v5
