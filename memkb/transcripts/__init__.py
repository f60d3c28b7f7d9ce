"""Each agent's transcript format, read as one stream of Events."""
