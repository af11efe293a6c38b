"""The slow and the periodic work: spaces, reader vectors, runs, editions and housekeeping."""
