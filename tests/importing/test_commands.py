"""`broadsheet import` and `export`, as typed."""

import json

import pytest
from typer.testing import CliRunner

from broadsheet.model.errors import NotFound
from broadsheet.server.cli import exporting, importing
from broadsheet.server.cli.app import app
from broadsheet.server.newsroom.writing.intake import Intake
from broadsheet.storage import Database
from tests.importing.files import Site


def run(app, site, *arguments, **options):
    result = CliRunner().invoke(app, [*map(str, arguments), "--db", site.database.url], **options)
    assert result.exit_code == 0, result.exception
    return result.stdout


def test_flags_reach_the_import_and_the_report_is_readable(site):
    path = site.write("Who;Story;Event;Date;row\nr1;a1;pageview;01/02/2024 07:00;1\nr1;;view;;2\n")
    flags = ["events", path, "--map", "reader=Who", "--drop", "row", "--day-first", "--timezone", "+07:00"]
    dry = run(importing.app, site, *flags, "--skip-bad", "--dry-run")
    for expected in ("2024-02-01T00:00:00+00:00", "'pageview' is read as 'click'", "line 3, column 'Story'"):
        assert expected in dry
    report = json.loads(run(importing.app, site, *flags, "--skip-bad", "--json"))
    assert (report["added"], report["skipped"], report["columns"]["row"]) == (1, 1, "dropped")


def test_a_dry_run_and_an_export_make_no_database(tmp_path):
    (path := tmp_path / "readers.csv").write_text("id\nr1\n")
    db = ["--db", str(tmp_path / "site.db")]
    assert (
        "Read 1 reader" in CliRunner().invoke(importing.app, ["readers", str(path), "--dry-run", *db]).stdout
    )
    assert "no database" in str(CliRunner().invoke(exporting.app, ["readers", str(path), *db]).exception)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "id\nr1\n"


def test_the_report_tells_replaced_from_repeated(site):
    site.load("readers", "id\nr1\n")
    report = run(importing.app, site, "readers", site.write("id\nr1\nr2\nr2\nr2\n"))
    assert "1 new, 1 replaced, 2 repeated in the file" in report


def test_a_map_needs_both_its_halves():
    assert "FIELD=COLUMN" in CliRunner().invoke(importing.app, ["articles", "a.csv", "--map", "title"]).stderr


def test_standard_input_to_standard_output(site):
    assert "1 new" in run(importing.app, site, "readers", "-", input="user_id\n007\n")
    assert json.loads(run(exporting.app, site, "readers", "-", "--format", "jsonl"))["id"] == "007"


def test_importing_articles_fits_the_space(site):
    rows = "".join(f"a{n},{('gold price falls', 'late goal wins')[n % 2]} {n}\n" for n in range(40))
    run(importing.app, site, "articles", site.write("id,title\n" + rows))
    assert Intake(site.database).space().record.fitted_articles == 40


def test_a_refused_file_leaves_no_database(db, tmp_path):
    (path := tmp_path / "clicks.csv").write_text("reader,article,event\nr,a,star\n")
    command = ["events", str(path), "--db", db]
    assert "'star' (1)" in str(CliRunner().invoke(importing.app, command).exception)
    with pytest.raises(NotFound):
        Database(db, existing=True)
    assert "1 new" in CliRunner().invoke(importing.app, [*command, "--kinds", "star=like"]).stdout
    with Database(db, existing=True) as database:
        assert Site(database, tmp_path).events()[0][3] == "like"


def test_the_last_line_tells_what_became_of_stored_articles(site):
    site.load("articles", "id,title,published\n1,T,2999-01-01\n2,T,\n")
    path = site.write("id,title,status\n1,New,\n2,T,trash\n")
    told = (
        "rows left out: 1; stored articles withdrawn: 1; embargoes lifted: 1; articles with fields blanked: 1"
    )
    assert told in run(importing.app, site, "articles", path, "--dry-run")
    assert "embargo" not in run(importing.app, site, "articles", path, "--update")


def test_deleting_articles(site):
    site.load("articles", "id,title\n1,T\n2,T\n")
    refused = CliRunner().invoke(app, ["article", "delete", "1", "9", "--db", site.database.url])
    assert "no article has the id '9'" in str(refused.exception)
    assert "deleted: 1" in run(app, site, "article", "delete", "2")
    assert [article.id for article in site.articles()] == ["1"]
