"""The machine around memkb: folders, project keys, settings, the journal and background jobs."""
