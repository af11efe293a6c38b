"""`broadsheet import` and `export`, as typed."""

import json

from typer.testing import CliRunner

from broadsheet.server.cli import exporting, importing
from broadsheet.server.newsroom.writing.intake import Intake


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
