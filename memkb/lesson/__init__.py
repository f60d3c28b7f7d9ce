"""What a lesson is: its values, its file, its trigger, and the words that an agent is given."""

TOOL_FAILURES = "tool-failures"  # the standing query that rules answer
