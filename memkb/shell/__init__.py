"""Command lines and their output: parsing, and what is known of programs and errors."""
