"""The log on standard error: lines for a person, or one JSON object a line for a program."""

import json
import logging
import os
import re
from datetime import UTC, datetime
from typing import Literal, TypeAlias

Style: TypeAlias = Literal["text", "json"]

# Nothing logs these on purpose, but a library's message or a traceback might.
_SECRETS = re.compile(r"(?<=bs_)[\w-]{43}|(?<=password=)[^\s&]+|(://[^\s:/]*:)\S+(?=@)")
_USUAL = {*vars(logging.makeLogRecord({})), "message", "asctime"}

#: What `begin` was last given, which child processes take over.
chosen: tuple[int | str, Style] = (logging.WARNING, "text")


def _scrubbed(text: str) -> str:
    return _SECRETS.sub(r"\1***", text)


class Formatter(logging.Formatter):
    """In JSON, whatever a record has as `extra` becomes a field."""

    def __init__(self, style: Style, process: str) -> None:
        super().__init__(f"%(asctime)s %(levelname)s {process}: %(message)s")
        self._json, self._process = style == "json", process

    def format(self, record: logging.LogRecord) -> str:
        if not self._json:
            return _scrubbed(super().format(record))
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "process": self._process,
            "pid": record.process,
            "logger": record.name,
            "message": _scrubbed(record.getMessage()),
            **{name: value for name, value in vars(record).items() if name not in _USUAL},
        }
        if record.exc_info:
            fields["traceback"] = _scrubbed(self.formatException(record.exc_info))
        return json.dumps(fields, default=str)


def begin(level: int | str = logging.INFO, style: Style = "text", process: str = "broadsheet") -> None:
    """Sets up this process's log. Other libraries log only their warnings."""
    global chosen
    chosen = (level, style)
    if style == "json":  # gRPC's core would write its own line for each failed TLS handshake
        os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(style, process))
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("broadsheet").setLevel(level)
