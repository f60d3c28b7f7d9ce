# Standing questions that `memkb ingest` asks of every transcript. A file named after a project
# overrides these by id. Rules answer tool-failures; any other question needs a model.
queries:
  - id: tool-failures
    question: >-
      Which command invocations failed, with what exact error, and what worked instead?
      Quote the commands and the error verbatim.
    level: 1
    budget: 1024
  - id: conventions
    question: >-
      Which conventions did the user state, or correct the agent on, that also hold for later work
      in this project? Quote the user's words. Leave out requests that concern this task alone.
  - id: decisions
    question: >-
      Which lasting design decisions were made, and why? Name the alternative that was turned down.
      Leave out choices that have no stated reason.
  # Level 2 reads approved lessons, in `memkb synthesize`.
  - id: broader-lessons
    question: Which of these lessons share one cause, and which single rule would prevent them all?
    level: 2
  - id: digest
    question: What are the few things that a newcomer to this project should know first?
    level: 2
    digest: true  # one page for all of the answer
