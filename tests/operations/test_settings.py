import json
import re
from contextlib import contextmanager
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from broadsheet.server.cli import settings
from broadsheet.server.cli.app import app


class Reached(Exception):
    pass


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """What the command would serve with, given a file's text, flags and variables."""

    @contextmanager
    def serving(database, host, port, **options):
        raise Reached(options | {"db": database.name, "host": host, "port": port})
        yield

    def invoke(text, *flags, **variables):
        (tmp_path / "site.toml").write_text(text)
        result = CliRunner().invoke(app, ["serve", *flags], env={"COLUMNS": "300"} | variables)
        return result.exception.args[0] if isinstance(result.exception, Reached) else result.output

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("broadsheet.server.service.serving", serving)
    monkeypatch.setattr("broadsheet.server.logs.begin", lambda *_: None)
    return invoke


def test_a_flag_beats_a_variable_and_that_the_file(serve):
    text = "port = 1\nprocesses = 2\nworker = false\ndb = 'mine.db'\npublic_metadata = ['a', 'b']"
    chosen = serve(
        text, "--config", "site.toml", "--port", "5", BROADSHEET_PORT="4", BROADSHEET_PROCESSES="3"
    )
    assert [chosen[name] for name in ("port", "processes", "worker", "host")] == [5, 3, False, "127.0.0.1"]
    assert chosen["db"].endswith("mine.db") and list(chosen["web"].metadata) == ["a", "b"]
    assert serve(text, BROADSHEET_CONFIG="site.toml")["port"] == 1


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("prot = 1", "'prot' in site.toml is no setting"),
        ("port = 70000", "'--port'"),
        ("port = 1.5", "'--port'"),
        ("port = [1]", "single value"),
        ("public_metadata = 'a'", "must be a list"),
        ("port =", "cannot read site.toml"),
    ],
)
def test_a_mistake_in_the_file_is_named(serve, text, complaint):
    assert complaint in serve(text, "--config", "site.toml")


def test_every_command_finds_its_database_in_the_file(tmp_path):
    (file := tmp_path / "site.toml").write_text(f"db = '{tmp_path / 'mine.db'}'\nport = 1")
    CliRunner().invoke(app, ["--config", str(file), "key", "create", "site"])
    listed = CliRunner().invoke(app, ["key", "list", "--json", "--db", str(tmp_path / "mine.db")])
    assert [key["name"] for key in json.loads(listed.stdout)] == ["site"]


def test_every_setting_has_one_name_in_all_three_places():
    for row in settings.reference(typer.main.get_command(app)):
        assert row["variable"] == f"BROADSHEET_{row['name'].upper()}"
        assert row["flag"].split()[0] == f"--{row['name'].replace('_', '-')}"


def test_the_manuals_example_is_read(serve):
    text = (Path(__file__).parents[2] / "docs" / "how-to" / "deploy.md").read_text()
    example = re.search(r"```toml\n(.*?)```", text, re.DOTALL)[1]
    local = re.sub(r"(?m)^(db|tls_\w+) = .*", "", example)
    assert serve(local, "--config", "site.toml")["processes"] == 4
