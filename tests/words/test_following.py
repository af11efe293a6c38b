"""The index on disk follows the database, whatever happens to either."""

import random
import shutil
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from sqlalchemy import update
from typer.testing import CliRunner

from broadsheet.model.errors import Unavailable
from broadsheet.server.cli.app import app
from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.newsroom.state import word_index
from broadsheet.server.newsroom.state.word_folder import folder_of
from broadsheet.server.words import Folder
from broadsheet.storage import Database, backups, schema
from harness.running import eventually
from tests.words.asking import article, found, hits


def files(database):
    return {file.name: file.read_bytes() for file in folder_of(database).iterdir()}


def test_processes_that_share_a_folder_agree_with_the_database(database):
    chance, stored, words = random.Random(0), {}, ["quokka", "wombat", "numbat"]
    with ExitStack() as stack:
        rooms = [stack.enter_context(Newsroom(database)) for _ in range(3)]
        for _ in range(30):
            id, word, writer = f"a{chance.randrange(4)}", chance.choice(words), chance.choice(rooms)
            if chance.random() < 0.3:
                writer.delete_articles([id])
                stored.pop(id, None)
            else:
                writer.put_articles([article(id, body=word)])
                stored[id] = word
            asked = chance.sample(rooms, chance.randint(0, 2))
            for room in asked:
                room.mirror.catch_up()
            threads = [threading.Thread(target=room.search.words.current) for room in asked]
            [thread.start() for thread in threads]
            for room in asked:
                for word in words:
                    assert found(room, word) == sorted(id for id in stored if stored[id] == word)
            [thread.join() for thread in threads]
    assert folder_of(database).stat().st_mode & 0o777 == 0o700


def test_a_restart_and_a_put_of_the_same_text_write_nothing(sqlite):
    with Newsroom(sqlite) as room:
        room.put_articles([article("a", "Quokka", tags=("x",))])
        assert found(room, "quokka") == ["a"]
    before = files(sqlite)
    with Newsroom(sqlite) as room:
        room.put_articles([article("a", "Quokka", tags=["x"], section="moved")])
        assert found(room, "quokka") == ["a"] and files(sqlite) == before


def test_rows_of_format_1_are_found_and_replaced(database):
    with Newsroom(database) as room:
        room.put_articles([article("a", "Quokka"), article("b", "Quokka")])
    with database.write() as write:
        write.connection.execute(update(schema.articles).values(digest=None))
    with Newsroom(database) as room:
        assert found(room, "quokka") == ["a", "b"]
        room.put_articles([article("a", "Wombat")])
        assert (found(room, "quokka"), found(room, "wombat")) == (["b"], ["a"])


def test_a_restore_under_a_running_process_takes_the_words_back(room, sqlite, tmp_path):
    room.put_articles([article("a", "Quokka")])
    backups.back_up(sqlite, tmp_path / "backup", lambda *_: None, replace=False)
    room.put_articles([article("a", "Wombat"), article("b", "Wombat")])
    assert found(room, "wombat") == ["a", "b"]
    with backups.opened(str(tmp_path / "backup")) as backup:
        backups.restore(backup, sqlite, lambda *_: None, replace=True)
    room.mirror.catch_up()
    assert (found(room, "wombat"), found(room, "quokka")) == ([], ["a"])


def test_another_database_at_the_same_path_and_version_gets_its_own_words(tmp_path, clock):
    for word, other in (("quokka", "wombat"), ("wombat", "quokka")):
        with Database(tmp_path / "site.db") as database, Newsroom(database, clock) as room:
            room.put_articles([article("a", word)])
            assert (found(room, word), found(room, other)) == (["a"], [])
        (tmp_path / "site.db").unlink()


def test_a_new_index_clears_away_those_of_deleted_files(tmp_path):
    folders = []
    for name in ("kept", "deleted", "new"):
        with Database(tmp_path / name) as database, Newsroom(database) as room:
            assert found(room, "quokka") == []
            folders.append(folder_of(database))
        (tmp_path / "deleted").unlink(missing_ok=True)
    assert [folder.exists() for folder in folders] == [True, False, True]


def _halve(file):
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])


@pytest.mark.parametrize("harm", [_halve, Path.unlink])
@pytest.mark.parametrize("pattern", ["meta.json", ".managed.json", "*.idx", "*.pos", "*.term", "*.fast", "*"])
def test_a_damaged_index_is_built_again(sqlite, pattern, harm):
    with Newsroom(sqlite) as room:
        room.put_articles([article("a", "A quokka sat")])
        assert found(room, "quokka") == ["a"]
    for file in folder_of(sqlite).glob(pattern):
        harm(file)
    with Newsroom(sqlite) as room:
        assert found(room, '"quokka sat"') == ["a"]


def test_the_folder_may_be_deleted_while_in_use(room, sqlite):
    room.put_articles([article("a", "Quokka")])
    assert found(room, "quokka") == ["a"]
    shutil.rmtree(folder_of(sqlite))
    assert found(room, "quokka") == ["a"]
    room.put_articles([article("b", "Quokka")])
    assert found(room, "quokka") == ["a", "b"]


def test_a_folder_that_cannot_be_written_gives_way_to_a_temporary_one(sqlite, caplog):
    folder_of(sqlite).write_text("in the way")  # root could write to a folder that is only read-only
    with Newsroom(sqlite) as room:
        room.put_articles([article("a", "Quokka")])
        assert found(room, "quokka") == ["a"]
        (temporary,) = (Path(record.args[0]) for record in caplog.records if "word index" in record.msg)
        assert (temporary / "meta.json").exists()
    assert not temporary.exists() and folder_of(sqlite).read_text() == "in the way"


def test_compacting_leaves_no_word_of_a_deleted_article(room, sqlite):
    def indexed():
        return [term for term, _ in room.search.words.current()[1].starting("", None) if term.isalpha()]

    room.put_articles([article("a", "Quokka"), article("b", "Wombat")])
    assert found(room, "quokka") == ["a"]
    room.delete_articles(["a"])
    assert found(room, "quokka") == [] and "quokka" in indexed()
    assert CliRunner().invoke(app, ["tidy", "--compact", "--db", sqlite.name]).exit_code == 0
    assert not any(files(sqlite).values())
    room.search.words.follow()
    eventually(lambda: indexed() == ["wombat"])


def test_many_articles_are_indexed_by_another_process(room, monkeypatch):
    monkeypatch.setattr(word_index, "MANY", 3)
    monkeypatch.delattr(word_index.articles, "texts")  # so this one cannot
    room.put_articles([article(id, "Quokka") for id in "abc"])
    assert room.search.words.current()[1].count("quokka") == 3


def test_a_server_does_not_wait_long_for_an_update(room, sqlite, monkeypatch):
    monkeypatch.setattr(word_index, "WAIT_SECONDS", 0.05)
    room.put_articles([article("a", "Quokka"), article("b", "Quokka")])
    folder = Folder(folder_of(sqlite))
    with folder.turn():  # as another process would, in a long build
        room.search.words.follow()
        with pytest.raises(Unavailable, match="being built"):
            found(room, "quokka")
    eventually(lambda: room.search.words._state)
    with folder.turn():
        room.delete_articles(["a"])
        room.put_articles([article("c", "Quokka")])
        assert found(room, "quokka") == ["b"]
    eventually(lambda: found(room, "quokka") == ["b", "c"])


def test_in_an_outage_passages_come_from_memory(room):
    room.put_articles([article("a", "Island", teaser="Notes", body="A quokka sat")])
    assert hits(room, "quokka")[0].passage.field == "body"
    room.search.words.follow()
    room.mirror.current_at -= 60
    assert [hits(room, word)[0].passage.text for word in ("quokka", "island")] == ["Notes", "Island"]
