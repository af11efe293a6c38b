"""Release 0.1 in an environment of its own, to run beside the present code.

It is installed once, in the benchmarks' cache, unless `BROADSHEET_RELEASE` names a clone of it in which
`make install` has been run. Give each side its own copy of a database, since the present code migrates one.

    measure("cluster", "--db", copy, command=release.command())
    serve_command(copy, command=release.command())
    release.run_module("benchmarks.NAME", "--flag")
"""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from benchmarks import CACHE, ROOT

COMMIT = "723146a"


@cache
def python():
    """The path of the release's interpreter."""
    folder = Path(os.environ.get("BROADSHEET_RELEASE") or _installed(CACHE / f"release-{COMMIT}")).resolve()
    if not _output("git", "-C", folder, "rev-parse", "HEAD").startswith(COMMIT):
        raise SystemExit(f"{folder} is not at the release's commit, {COMMIT}")
    return folder / ".venv" / "bin" / "python"


def command():
    """The release's `broadsheet`, as the start of a list of arguments."""
    return [python(), "-m", "broadsheet.server"]


def run_module(module, *arguments):
    """What a module of this clone prints when the `broadsheet` that it imports is the release's."""
    return _output(python(), "-m", module, *arguments)


def _installed(folder):
    if not folder.exists():
        _output("git", "clone", "--quiet", "--no-checkout", ROOT, folder)
    _output("git", "-C", folder, "checkout", "--quiet", "--detach", COMMIT)
    _output("make", "-C", folder, "install", f"PYTHON={sys.executable}")  # does nothing the second time
    return folder


def _output(*command):
    return subprocess.check_output(list(map(str, command)), cwd=ROOT, text=True)
