"""The public data sets may not be redistributed, so they are not in the repository, and may be absent."""

import pytest

from harness import DATA


def dataset(name):
    """The folder of one data set; skips the calling test when it is absent."""
    folder = DATA / name
    if not folder.exists():
        pytest.skip(f"needs the {name} data set: set BROADSHEET_DATA to the folder that holds it")
    return folder
