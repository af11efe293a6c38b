"""Files and feeds to articles, readers and events.

A file is opened (`opening`), read as a table (`formats`), matched to fields (`columns`, by the tables
of `names`) and turned into records (`records`, `events`). `loading` checks them all, then commits them in
chunks.
"""

from broadsheet.server.importing.files import import_file
from broadsheet.server.importing.mind import import_mind
from broadsheet.server.importing.options import Options
from broadsheet.server.importing.report import Report

__all__ = ["Options", "Report", "import_file", "import_mind"]
