"""Give knowledge out: to agents, to people and to other tools."""
