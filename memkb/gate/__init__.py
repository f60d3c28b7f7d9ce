"""The rules: which failures of a history teach something, and why the rest do not.

`study` takes each failed call through these steps:

1. `faults` finds its errors, and the step and the word that each blames.
2. `retries` finds the later commands that do the same job and work.
3. `changes` tells what differs in a retry, by the first of its rules that fits.
4. `judge` makes a sighting of it: a key for its cause, and the fix or a reason for a no.
5. `causes` decides on all the sightings of one key, and has `triggers` find what to stop.
6. `draft` and `wording` write the lesson.

For failures of their kind, `tools`, `paths` and `refusals` take the place of steps 2 and 3.
"""

# Each reason for which a failure gives no lesson, as `ingest --explain` words it.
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
