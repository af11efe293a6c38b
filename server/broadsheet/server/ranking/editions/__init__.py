"""Building the editions, and the set that the worker publishes."""
