"""The use cases that write: articles, readers, events, privacy and rules."""
