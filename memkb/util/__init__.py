"""Plumbing that knows nothing of lessons: text, JSON, Markdown and redaction."""
