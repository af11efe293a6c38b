"""What each released format stored opens whole."""

import json
import lzma

import pytest

from broadsheet.server.worker.editions import stored_model
from broadsheet.storage import backups
from tests.compatibility.sample import FOLDER, contents
from tests.running import Clock, served


@pytest.mark.parametrize("name", ["format_1"])
def test_a_stored_site_opens_whole_on_either_database(name, database, tmp_path, caplog):
    (file := tmp_path / "old.db").write_bytes(lzma.decompress((FOLDER / f"{name}.db.xz").read_bytes()))
    with backups.opened(str(file)) as old:
        backups.restore(old, database, lambda *at: None, replace=False)
    with served(database, Clock()) as news:
        assert contents(news) == json.loads((FOLDER / f"{name}.json").read_text())
    with database.read() as transaction:
        stored_model(transaction)
    assert "until the" not in caplog.text  # neither the editions nor the model were set aside
