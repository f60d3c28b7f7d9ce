"""Files and git: the only authority on what a base holds."""
