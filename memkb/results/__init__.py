"""What the methods of `KnowledgeBase` return. Each result is a plain dict, and is the command's JSON."""
