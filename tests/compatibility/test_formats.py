"""What each released format stored opens whole."""

import json
import lzma

import pytest

from broadsheet.client import Client, Unauthenticated
from broadsheet.storage import backups, migrate
from tests.compatibility.sample import FOLDER, KEY, beneath, contents
from tests.running import PATIENCE, served


@pytest.mark.parametrize("number", migrate.FORMATS)
def test_a_stored_site_opens_whole_on_either_database(number, database, clock, tmp_path, caplog):
    name, file = f"format_{number}", tmp_path / "old.db"
    file.write_bytes(lzma.decompress((FOLDER / f"{name}.db.xz").read_bytes()))
    with backups.opened(str(file)) as old:
        backups.restore(old, database, lambda *at: None, replace=False)
    with served(database, clock) as stranger, Client(stranger.address, key=KEY, timeout=PATIENCE) as news:
        assert contents(news) | beneath(database) == json.loads((FOLDER / f"{name}.json").read_text())
        with pytest.raises(Unauthenticated):
            stranger.status()
        assert news.run_worker().outcome == "published"  # the worker can go on from it
    assert "until the" not in caplog.text  # neither the editions nor the model were set aside
