"""Bring knowledge in: from transcripts, notes, captures, people and models."""
