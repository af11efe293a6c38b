"""The use cases that read: feeds, editions, search and stored records."""
