"""What tests and benchmarks share: running servers, generated readers and the public data sets."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("BROADSHEET_DATA", ROOT.parent / "shared" / "data"))
