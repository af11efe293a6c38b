"""Whatever the manual names exists: commands, flags, benchmarks and the ends of links."""

import re

import pytest
import typer

from broadsheet.server.cli.app import app
from harness import ROOT
from tests.manual.pages import PAGES, SHELL, WRITTEN, calls, examples, spans, text

BROADSHEET = typer.main.get_command(app)


def flags_of(command):
    """Each flag, and whether it takes a value."""
    options = [each for each in command.params if each.opts[0].startswith("-")]
    return {"--help": False} | {
        flag: not each.is_flag for each in options for flag in each.opts + each.secondary_opts
    }


def unknown_words(arguments):
    """The commands and flags that `broadsheet` would not know. A sentence may leave values out."""
    command, words, unknown = BROADSHEET, iter(word.strip("[]") for word in arguments), []
    for word in words:
        if re.match(r"--?[a-z]", word):
            if word not in flags_of(command):
                unknown.append(word)
            elif flags_of(command)[word]:
                next(words, None)
        elif word in (below := getattr(command, "commands", {})):
            command = below[word]
        elif below:
            unknown.append(word)
    return unknown


def all_flags(command):
    return set(flags_of(command)).union(*map(all_flags, getattr(command, "commands", {}).values()))


def source_of(module):
    path = ROOT / module.replace(".", "/")
    return (path / "__main__.py" if path.is_dir() else path.with_suffix(".py")).read_text("utf-8")


def test_a_wrong_command_or_flag_would_be_noticed():
    assert unknown_words(["--config", "site.toml", "rule", "add", "pin", "--slot", "2"]) == []
    assert unknown_words(["rules"]) == ["rules"] and unknown_words(["feed", "r1", "--slot"]) == ["--slot"]


@pytest.mark.parametrize("page", WRITTEN)
def test_commands_and_their_flags_exist(page):
    script = "\n".join(examples(page, SHELL) + spans(page) + re.findall(r"ExecStart=(.*)", text(page)))
    for arguments in calls(script, "broadsheet"):
        assert not unknown_words(arguments), arguments
    for module, *arguments in calls(script, "python -m"):
        if re.fullmatch(r"benchmarks[a-z_.]+", module):  # and not a name to fill in
            source = source_of(module)
            assert all(f'"{word}"' in source for word in arguments if word.startswith("--")), (
                module,
                arguments,
            )


@pytest.mark.parametrize("page", WRITTEN)
def test_a_flag_named_alone_belongs_to_a_command_or_a_benchmark(page):
    benchmarks = "".join(path.read_text("utf-8") for path in (ROOT / "benchmarks").rglob("*.py"))
    named = {span.split()[0] for span in spans(page) if re.match(r"--[a-z]", span)}
    assert not {flag for flag in named - all_flags(BROADSHEET) if f'"{flag}"' not in benchmarks}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        linked = (ROOT / page).parent / target if target else ROOT / page
        assert linked.exists(), target
        if heading:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_every_page_is_in_an_index():
    indexes = [ROOT / "docs" / "README.md", ROOT / "docs" / "measurements" / "README.md"]
    listed = {
        (index.parent / target).resolve()
        for index in indexes
        for target in re.findall(r"\]\(([^)#]+)", index.read_text("utf-8"))
    }
    assert {ROOT / page for page in PAGES} - listed == {ROOT / "README.md", indexes[0]}
