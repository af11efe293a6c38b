"""Where the public data sets are. They may not be redistributed, so they are not in the repository."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def dataset(name):
    """The folder of one data set; skips the calling test when it is absent."""
    folder = Path(os.environ.get("BROADSHEET_DATA", ROOT.parent / "shared" / "data")) / name
    if not folder.exists():
        pytest.skip(f"needs the {name} data set: set BROADSHEET_DATA to the folder that holds it")
    return folder
