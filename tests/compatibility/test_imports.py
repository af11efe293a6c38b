"""What release 0.1 imported or exported adds nothing to its database when it is imported now."""

import lzma

import pytest

from broadsheet.storage import Database
from tests.compatibility.imports import EXPORTS, OWN, import_all
from tests.importing.files import Site, noted


@pytest.fixture
def old(tmp_path):
    (file := tmp_path / "old.db").write_bytes(lzma.decompress((OWN / "site.db.xz").read_bytes()))
    with Database(file) as database:
        yield Site(database, tmp_path)


def test_its_files_add_only_the_clicks_that_it_lost(old):
    articles, events = {article.id for article in old.articles()}, set(old.events())
    reports = import_all(old.database)
    assert all(report.read for report in reports.values())
    assert {name: report.added for name, report in reports.items() if report.added} == {"two-ids.jsonl": 2}
    assert not any(noted(report, "stored already") for report in reports.values())
    assert {article.id for article in old.articles()} == articles
    assert sorted(event[1] for event in set(old.events()) - events) == ["cx:bb:2", "cx:cc:3"]
    assert sorted(a.title for a in old.articles() if a.withdrawn) == [
        "Board minutes",
        "Layoffs planned (not checked)",
    ]


def test_its_exports_are_recognised(old):
    before = old.articles(), old.readers(), old.events()
    for what, suffix in EXPORTS:
        report = old.load(what, OWN / f"exported-{what}.{suffix}")
        assert (report.added, report.left_out) == (0, 0) and report.read > 5
        assert (old.articles(), old.readers(), old.events()) == before
