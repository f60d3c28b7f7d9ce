"""Memory within one running agent session."""
