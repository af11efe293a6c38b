"""Learning a site's model from its own log."""
