site_name: memkb
site_description: A git-backed knowledge base that stops coding agents from repeating failures
docs_dir: site
site_dir: public
use_directory_urls: false
theme:
  name: material
  font: false
  icon: {logo: material/book-open-variant}
  features: [content.code.copy, navigation.footer]
  palette:
    - media: "(prefers-color-scheme: light)"
      primary: black
      toggle: {icon: material/weather-night, name: Switch to dark mode}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: black
      toggle: {icon: material/weather-sunny, name: Switch to light mode}
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}
validation: {anchors: warn}
plugins: [search, memkb]
extra_javascript: [assets/search.js]
nav:
  - Getting started: index.md
  - A worked example: example.md
  - Use:
      - Learning: learning.md
      - Teaching: teaching.md
      - Recall: recall.md
      - Agents: agents.md
      - Team review: review.md
      - Reports and upkeep: reports.md
      - Import and export: import.md
      - The lesson site: publishing.md
      - Models: models.md
      - The service: service.md
  - Reference:
      - Glossary: glossary.md
      - Commands: commands.md
      - Python API: api.md
      - Formats: formats.md
      - Configuration: configuration.md
      - Privacy: privacy.md
      - Benchmarks: benchmarks.md
      - What has been run: tested.md
  - Maintain:
      - Architecture: architecture.md
      - Changing memkb: maintaining.md
  - Lessons of memkb:
      - Search: lessons/index.md
      - All lessons: lessons/all.md
      - Browse: lessons/browse.md
      - Report: lessons/report.md
      - Audit trail: lessons/audit.md
