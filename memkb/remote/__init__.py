"""memkb as the client of a memkb server."""
