"""The worker as a process: on its own, or as the child of a server."""

import logging
import os
import subprocess
import sys

from broadsheet.server.repeating import Repeating

log = logging.getLogger(__name__)

_RESTART_SECONDS, _STOP_SECONDS = 2, 10


class WorkerProcess:
    """Runs `broadsheet worker`, and starts it again if it dies.

    The child holds the other end of a pipe, and stops when that closes. So it never outlives this process,
    even one that was killed.
    """

    def __init__(self, database_url: str, scheduler: str | None = None) -> None:
        self._command = [sys.executable, "-m", "broadsheet.server", "worker", "--until-input-ends"]
        self._command += ["--scheduler", scheduler] if scheduler else []
        self._environment = os.environ | {"BROADSHEET_DB": database_url}  # arguments would show a password
        self._child = self._spawn()
        self._watch = Repeating("watching the worker", _RESTART_SECONDS, self._revive)

    def _spawn(self) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            self._command, stdin=subprocess.PIPE, env=self._environment, start_new_session=True
        )

    def _revive(self) -> None:
        if self._child.poll() is not None:
            log.error("the worker ended with status %d; starting another", self._child.returncode)
            self._child.communicate()
            self._child = self._spawn()

    def stop(self) -> None:
        self._watch.stop()
        try:
            self._child.communicate(timeout=_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()
