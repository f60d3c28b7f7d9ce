"""What is known of errors before any project is seen: how they are worded, and what they mean."""
