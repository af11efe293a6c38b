"""Measurements of speed, memory and quality. Run one with `python -m benchmarks.NAME`."""

import os
from pathlib import Path

from harness import DATA, ROOT

__all__ = ["CACHE", "DATA", "ROOT"]

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "broadsheet-benchmarks"
