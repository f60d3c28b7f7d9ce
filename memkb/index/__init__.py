"""Projections of a base's files. Each can be thrown away and made again."""
