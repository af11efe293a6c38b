"""No RPC, field, function, argument, command, flag or route of a release goes away."""

import re

import pytest

from tests.compatibility.surface import FOLDER, promises

RELEASES = ["0_1"]


@pytest.mark.parametrize("release", RELEASES)
def test_every_promise_is_kept(release):
    assert sorted(set((FOLDER / f"surface_{release}.txt").read_text().splitlines()) - promises()) == []


@pytest.mark.parametrize("release", RELEASES)
def test_the_releases_program_makes_every_call(release):
    listed = (FOLDER / f"surface_{release}.txt").read_text()
    calls = set(re.findall(r"^python Client\.(\w+) needs", listed, re.MULTILINE))
    program = (FOLDER / f"test_program_{release}.py").read_text()
    assert calls and calls - set(re.findall(r"\bclient\.(\w+)\(", program)) == set()
