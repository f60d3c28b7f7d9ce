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
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # each lesson's page shows its history
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install memkb
        run: pip install "${SOURCE:?Set the repository variable MEMKB_SOURCE to a git URL or wheel of memkb}"
        env:
          SOURCE: ${{ vars.MEMKB_SOURCE }}
      - run: memkb check && memkb site build --out "$RUNNER_TEMP/site"
        env:
          MEMKB_KB: @BASE@
      - uses: actions/upload-pages-artifact@v3
        with:
          path: ${{ runner.temp }}/site
      - id: deploy
        uses: actions/deploy-pages@v4
