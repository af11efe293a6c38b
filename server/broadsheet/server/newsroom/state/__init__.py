"""What a process holds in memory, and how that follows the database."""
