"""The manual's pages, and the examples and commands on them."""

import re
import shlex

from tests.datasets import ROOT

PAGES = ["README.md", *sorted(str(page.relative_to(ROOT)) for page in (ROOT / "docs").rglob("*.md"))]
WRITTEN = [page for page in PAGES if not page.startswith("docs/reference")]
SHELL = "sh|console"


def text(page):
    return (ROOT / page).read_text("utf-8")


def examples(page, language):
    """The fenced blocks, without a shell's prompts."""
    blocks = re.findall(rf"^```(?:{language})\n(.*?)^```", text(page), re.DOTALL | re.MULTILINE)
    return [re.sub(r"(?m)^\$ ", "", block) for block in blocks]


def spans(page):
    """The code within sentences and tables."""
    prose = re.sub(r"(?ms)^```.*?^```", "", text(page))
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)]


def calls(script, program):
    """The arguments of each line that starts `program`, perhaps by a path or after setting variables."""
    starts = rf"(?m)^(?:\w+=\S+ +)*(?:\S+/)?{program} (.*)"
    return [shlex.split(line, comments=True) for line in re.findall(starts, script.replace("\\\n", " "))]
