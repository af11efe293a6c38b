"""One reader's feed: candidates, their signals, and their order."""
