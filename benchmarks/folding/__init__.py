"""What it costs to follow events, and to learn from them, against release 0.1 in the same run."""
