"""Files that release 0.1 imported. That release ran this module once, to make their database and exports."""

import lzma
import tempfile
from pathlib import Path

from broadsheet.model import Article, Event, Reader
from broadsheet.server.importing import Options, import_file, import_mind

OWN = Path(__file__).parent / "imports_0_1"
SAMPLES = Path(__file__).parents[1] / "importing" / "samples"
#: Each with what it holds, and its flags.
FILES = [
    *((OWN / name, "articles", {}) for name in ("no-ids.csv", "excerpts.csv", "links.csv", "no-ids.xml")),
    *(
        (SAMPLES / name, "articles", {})
        for name in ("substack.csv", "strapi.json", "wxr.xml", "wxr-caption.xml")
    ),
    *((SAMPLES / name, "articles", {}) for name in ("media-desc.xml", "atom-text-title.xml")),
    *((OWN / name, "events", {}) for name in ("clicks.csv", "shown.csv")),
    (OWN / "nested.jsonl", "events", {"map": {"article": "properties.id"}}),
    (SAMPLES / "two-ids.jsonl", "events", {"skip_bad": True}),
]
EXPORTS = [("articles", "csv"), ("articles", "jsonl"), ("readers", "csv"), ("events", "csv")]


def import_all(database):
    """Each file's report, by its name."""
    reports = [import_file(database, what, path, Options(**flags)) for path, what, flags in FILES]
    return {Path(report.file).name: report for report in [*reports, *import_mind(database, OWN / "mind")]}


def main():
    from broadsheet.server.newsroom.intake import Intake  # where 0.1 has it

    from broadsheet.server.exporting.files import export_file
    from broadsheet.storage import Database

    with tempfile.TemporaryDirectory() as folder:
        with Database(path := Path(folder, "site.db")) as database:
            import_all(database)
            intake = Intake(database)
            intake.put_articles([Article("-1", "=1+1", " <b>Kept</b> [gallery]", url="/kept")])
            intake.put_readers([Reader("@desk", interests=["a, b"])])
            intake.record([Event("guest", "[1]", feed="+1")])
            for what, suffix in EXPORTS:
                export_file(database, what, OWN / f"exported-{what}.{suffix}")
        (OWN / "site.db.xz").write_bytes(lzma.compress(path.read_bytes()))


if __name__ == "__main__":
    main()
