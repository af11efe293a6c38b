"""The manual's examples run as they are written, and its links lead somewhere."""

import os
import re
import shutil
import subprocess

import pytest

from broadsheet.client import Article
from broadsheet.storage import Database
from tests.datasets import ROOT
from tests.running import served

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PATH = os.pathsep.join([str(ROOT / ".tools" / "programs" / "bin"), os.environ["PATH"]])


@pytest.fixture
def server(tmp_path):
    with Database(tmp_path / "site.db") as database, served(database) as client:
        client.put_articles([Article("a1", "Gold prices fall"), Article("a2", "Gold miners cut jobs")])
        yield client


def examples(page, language, address):
    text = (ROOT / page).read_text("utf-8").replace("localhost:50051", address)
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def test_the_readmes_client_example(server, capsys):
    (example,) = examples("README.md", "python", server.address)
    exec(example, {})
    assert "Giá vàng" in capsys.readouterr().out and len(example.strip().splitlines()) <= 10


def test_the_client_guide(server):
    names = {}
    for example in examples("docs/clients.md", "python", server.address):
        exec(example, names)
    assert server.status().events >= 2


def test_grpcurl(server):
    if not shutil.which("grpcurl", path=PATH):
        pytest.skip("needs grpcurl")
    (script,) = [block for block in examples("docs/clients.md", "sh", server.address) if "grpcurl" in block]
    done = subprocess.run(
        ["sh", "-ec", script], env={"PATH": PATH}, capture_output=True, text=True, check=True
    )
    assert "broadsheet.v1.FeedService" in done.stdout and "Gold miners cut jobs" in done.stdout


def test_node(server):
    folder = ROOT / "examples" / "node"
    if not (folder / "node_modules").exists():
        pytest.skip("needs Node, and `npm install` in examples/node")
    done = subprocess.run(
        ["node", "feed.js", server.address], cwd=folder, capture_output=True, text=True, check=True
    )
    assert done.stdout.startswith("Gold miners cut jobs") and "prices" not in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
