"""WordPress's shortcodes, such as [gallery ids="7,8"], told from a writer's own brackets, such as [sic]."""

import re

from broadsheet.server.importing.names import LONE_SHORTCODES, MEDIA_SHORTCODES

# Not [[escaped]], and not a [Markdown](link).
_TAG = re.compile(r"(?<!\[)\[(?P<end>/?)(?P<name>[a-z][\w-]*+)(?P<rest>[\s/][^\[\]]*+)?\](?!\()")
_ATTRIBUTE = re.compile(r"\s[\w-]++=\S")
_EMPTY_LINES = re.compile(r"\n\s*\n")


def removed(text: str) -> str:
    """The text between a pair of them stays, unless it is a caption or the address of some media."""
    tags = list(_TAG.finditer(text)) if "[" in text else []
    ends: dict[int, int] = {}  # by where each opening tag starts, where its closing tag stops
    latest: dict[str, re.Match[str]] = {}
    for tag in tags:
        if tag["end"] and (opening := latest.get(tag["name"])) and not opening["end"]:
            ends[opening.start()] = tag.end()
        latest[tag["name"]] = tag
    closed, kept, at = {tag["name"] for tag in tags if tag["end"]}, [], 0
    for tag in tags:
        if tag.start() >= at and (tag["name"] in closed or _stands_alone(tag, text)):
            kept.append(text[at : tag.start()])
            at = ends.get(tag.start(), tag.end()) if tag["name"] in MEDIA_SHORTCODES else tag.end()
    return _EMPTY_LINES.sub("\n\n", "".join([*kept, text[at:]])) if kept else text


def _stands_alone(tag: re.Match[str], text: str) -> bool:
    if rest := tag["rest"]:
        return bool(_ATTRIBUTE.search(rest)) or rest.strip() == "/"
    indexes = tag.start() > 0 and text[tag.start() - 1].isalnum()
    return tag["name"] in LONE_SHORTCODES or ("_" in tag["name"] and not indexes)  # not rows[row_id]
