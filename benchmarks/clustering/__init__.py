"""How good, how steady and how costly the clusters are. See docs/measurements/clustering.md."""
