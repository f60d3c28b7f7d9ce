# Standing questions that `memkb ingest` asks of every transcript. A file named after a project
# overrides these by id. Rules answer tool-failures; any other question needs a model.
queries:
  - id: tool-failures
    question: >-
      Which command invocations failed, with what exact error, and what worked instead?
      Quote the commands and the error verbatim.
    level: 1
    budget: 1024
