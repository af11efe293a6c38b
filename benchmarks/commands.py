"""Runs the real `broadsheet` command, and measures it."""

import json
import os
import subprocess
import time
from dataclasses import dataclass

from harness.running import COMMAND


@dataclass
class Measured:
    output: dict
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def measure(*arguments, command=COMMAND):
    """Runs a command with `--json`; it must succeed."""
    began = time.perf_counter()
    with subprocess.Popen([*command, *map(str, arguments), "--json"], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(
            f"broadsheet {arguments[0]} ended with status {process.returncode}: {output.decode()}"
        )
    cpu = usage.ru_utime + usage.ru_stime
    return Measured(json.loads(output), time.perf_counter() - began, cpu, usage.ru_maxrss / 1024)
