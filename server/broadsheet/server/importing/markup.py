"""HTML to the text that a reader would see."""

import html
import re

from selectolax.lexbor import LexborHTMLParser

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing import shortcodes
from broadsheet.server.importing.names import CAPTIONS

#: Parsing takes time in the square of the depth, which this bounds.
MOST_TAGS = 20_000

# Only a closing or a lone tag shows that text is HTML: "x<y and y>z" is not.
_TAG = re.compile(r"</[a-z][a-z0-9]*\s*>|<(?:br|hr|p|img)(?:\s[^<>]*)?/?>|<!--", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,32};")
_NUMBERED = re.compile(r"&#\w{1,8};")
_OPENING, _CLOSING = re.compile(r"<([a-z][a-z0-9]*+)[\s>]"), re.compile(r"</([a-z][a-z0-9]*+)\s*+>")
_SURE_TAG = re.compile(r"""<img\s[^<>]*?=["']|\S<br\s*+/?>|<br\s*+/?>\w|<br\s*+/>""")
_PARAGRAPH = re.compile(r"<p[\s>]", re.IGNORECASE)
_UNSEEN = ["script", "style", "template", "noscript", "iframe", "svg", "head"]
_BLOCKS = "p,div,br,hr,li,dt,dd,tr,td,th,h1,h2,h3,h4,h5,h6,blockquote,pre,figure,figcaption,section,article"
_BREAK = "\u2029"  # a line's end in the source is only a space


class Plain(str):
    """Text that its file declares to hold no markup."""


def prose(field: str, text: str, plain: bool = False) -> str:
    """A title, a teaser or a body as the story's own words, with no markup, shortcodes or captions."""
    if plain:  # publishers leave references such as &#8217; even there
        return _NUMBERED.sub(lambda entity: html.unescape(entity[0]), text)
    if field == "title":  # which may well speak of a tag
        lower = text.lower()
        marked = _SURE_TAG.search(lower) or set(_CLOSING.findall(lower)) & set(_OPENING.findall(lower))
        return stripped(field, text) if marked else _unescaped(text)
    text = shortcodes.removed(text)
    if _TAG.search(text) and not _PARAGRAPH.search(text):  # WordPress parts paragraphs with empty lines
        text = text.replace("\n\n", "<br>")
    return stripped(field, text, CAPTIONS)


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def stripped(field: str, text: str, unwanted: str | None = None) -> str:
    """One line for each paragraph. Plain text stays as it is, but for entities such as &amp;.

    `unwanted` selects elements to leave out. Ids are made from the text without it, which must not change.
    """
    if "<" not in text or not _TAG.search(text):
        return _unescaped(text)
    if text.count("<") - text.count("</") > MOST_TAGS:
        raise InvalidArgument(f"{field}: has more HTML tags than the limit of {MOST_TAGS:,}")
    tree = LexborHTMLParser(text)
    tree.strip_tags(_UNSEEN)
    for node in reversed(tree.css(unwanted)) if unwanted else ():
        node.decompose()
    for node in tree.css(_BLOCKS):
        node.insert_before(_BREAK)
        node.insert_after(_BREAK)
    paragraphs = (" ".join(paragraph.split()) for paragraph in tree.text().split(_BREAK))
    return "\n".join(filter(None, paragraphs))
