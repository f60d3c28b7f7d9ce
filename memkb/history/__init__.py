"""The private record of each project's calls, its families of failures, and backtests over it."""
