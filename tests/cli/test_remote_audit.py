import os

import trustme

from broadsheet.client import Article, Client
from broadsheet.model.records import now
from broadsheet.server.newsroom.operating import keys
from broadsheet.server.rpc.listening import Tls
from broadsheet.server.service import serving
from broadsheet.storage import Database
from harness.running import run, run_json


def test_an_audit_reaches_a_server_with_a_key_and_tls(tmp_path):
    db, ca, pem = tmp_path / "site.db", tmp_path / "ca.pem", tmp_path / "both.pem"
    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    with Database(db) as database:
        key = keys.create(database, "audits", "admin", now())
        with serving(database, worker=False, tls=Tls.read(pem, pem, ca)) as address:
            with Client(address, key=key, ca=ca, certificate=pem, private_key=pem) as news:
                news.put_articles(Article(f"a{n}", vector=[1, n]) for n in range(20))
            command = ("audit", "--server", address, "--ca", ca, "--certificate", pem, "--private-key", pem)
            assert run_json(*command, env=os.environ | {"BROADSHEET_API_KEY": key})["recall"] == 1
            refused = run(*command, status=1, env=os.environ | {"BROADSHEET_API_KEY": "mistyped"})
    assert "key" in refused.stderr and "mistyped" not in refused.stdout + refused.stderr
