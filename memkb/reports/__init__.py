"""Say how things stand: the failure report, statistics and health."""
