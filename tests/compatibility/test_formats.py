"""What each released format stored opens whole."""

import json
import lzma

import pytest

from broadsheet.client import Client, Unauthenticated
from broadsheet.storage import backups
from harness.running import PATIENCE, served
from tests.compatibility.sample import FOLDER, KEY, beneath, contents


@pytest.mark.parametrize("name", sorted(sample.stem for sample in FOLDER.glob("format_*.json")))
def test_a_stored_site_opens_whole_on_either_database(name, database, clock, tmp_path, caplog):
    file = tmp_path / "old.db"
    file.write_bytes(lzma.decompress((FOLDER / f"{name}.db.xz").read_bytes()))
    with backups.opened(str(file)) as old:
        backups.restore(old, database, lambda *at: None, replace=False)
    with served(database, clock) as stranger, Client(stranger.address, key=KEY, timeout=PATIENCE) as news:
        assert contents(news) | beneath(database) == json.loads((FOLDER / f"{name}.json").read_text())
        with pytest.raises(Unauthenticated):
            stranger.status()
        assert news.run_worker().outcome == "published"  # the worker can go on from it
    assert "until the" not in caplog.text  # neither the editions nor the model were set aside
