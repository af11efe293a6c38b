"""Articles, readers, events and editions to files."""
