"""The rules: which failures of a history teach something, and why the rest do not.

    faults -> retries -> changes -> sightings -> causes -> triggers -> draft

`tools`, `paths` and `refusals` take the place of `retries` and `changes` for failures of their kind.
"""

REASONS = {
    "waiting": "a fix was seen, but only a second session can show that it was the cause",
    "transient": "it comes and goes, and no second session shows the same remedy",
    "retry": "the same command worked later, and nothing in between explains why",
    "expected": "the command was a check, and no was its answer",
    "code_fix": "the code was at fault, not the command",
    "probing": "a guessed path was not there, and sessions do not yet agree on what was meant",
    "typo": "a slip of the keyboard, unless a second session makes it too",
    "cancelled": "the user or the client stopped the call, or sent it to the background",
    "unresolved": "no later call was seen to do the same job",
    "no_error": "no error text was printed or recorded",
}
