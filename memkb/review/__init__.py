"""Decide on lessons: review, pull requests, checks, history and upkeep."""
