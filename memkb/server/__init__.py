"""The `server` extra: memory over HTTP, a thin layer over the same recall and the same write path."""
