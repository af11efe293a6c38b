import gzip
from datetime import UTC, datetime

import pytest

from broadsheet.model import Article
from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing import import_mind

NEWS = 'N1\tsports\tgolf\t"Fore" he cried\tA ball flew.\t/n1\t[]\t[]\nN2\tfood\t\tSoup\t\t\t[]\t[]\n'
BEHAVIOURS = "1\tU1\t11/12/2019 2:14:46 PM\tN2\tN1-1 N3-0\n2\tU1\t11/13/2019 12:00:00 AM\tN2\tN1\n"


def test_articles_histories_impressions_and_clicks(any_site):
    any_site.write(NEWS, "news.tsv")
    any_site.write(gzip.compress(BEHAVIOURS.encode()), "behaviors.tsv.gz")
    assert [report.added for report in import_mind(any_site.database, any_site.folder)] == [2, 5]
    assert any_site.articles() == [
        Article("N1", '"Fore" he cried', "A ball flew.", section="sports", tags=["golf"], url="/n1"),
        Article("N2", "Soup", section="food"),
    ]
    first, second = datetime(2019, 11, 12, 14, 14, 46, tzinfo=UTC), datetime(2019, 11, 13, tzinfo=UTC)
    assert {event[1:] for event in any_site.events()} == {
        ("U1", "N2", "click", None, ""),
        ("U1", "N1", "impression", first, "1"),
        ("U1", "N1", "click", first, "1"),
        ("U1", "N3", "impression", first, "1"),
        ("U1", "N1", "impression", second, "2"),
    }
    assert [report.added for report in import_mind(any_site.database, any_site.folder)] == [0, 0]


def test_a_fault_in_either_file_stores_nothing(site):
    site.write(NEWS, "news.tsv")
    with pytest.raises(InvalidArgument, match="has no behaviors.tsv"):
        import_mind(site.database, site.folder)
    site.write(BEHAVIOURS.replace("N3-0", "N3-2"), "behaviors.tsv")
    with pytest.raises(InvalidArgument, match="behaviors.tsv, line 1, column 'impressions'"):
        import_mind(site.database, site.folder)
    assert site.articles() == []
