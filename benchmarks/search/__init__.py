"""Our indexes against their peers: `python -m benchmarks.search`."""
