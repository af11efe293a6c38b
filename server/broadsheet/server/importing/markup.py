"""HTML to the text that a reader would see."""

import html
import re

from selectolax.lexbor import LexborHTMLParser

from broadsheet.model.errors import InvalidArgument

#: Parsing takes time in the square of the depth, which this bounds.
MOST_TAGS = 20_000

# Only a closing or a lone tag shows that text is HTML: "x<y and y>z" is not.
_TAG = re.compile(r"</[a-z][a-z0-9]*\s*>|<(?:br|hr|p|img)(?:\s[^<>]*)?/?>|<!--", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,32};")
_UNSEEN = ["script", "style", "template", "noscript", "iframe", "svg", "head"]
_BLOCKS = "p,div,br,hr,li,dt,dd,tr,td,th,h1,h2,h3,h4,h5,h6,blockquote,pre,figure,figcaption,section,article"
_BREAK = "\u2029"  # a line's end in the source is only a space


def stripped(field: str, text: str) -> str:
    """One line for each paragraph. Plain text stays as it is, but for entities such as &amp;."""
    if "<" not in text or not _TAG.search(text):
        return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text
    if text.count("<") - text.count("</") > MOST_TAGS:
        raise InvalidArgument(f"{field}: has more HTML tags than the limit of {MOST_TAGS:,}")
    tree = LexborHTMLParser(text)
    tree.strip_tags(_UNSEEN)
    for node in tree.css(_BLOCKS):
        node.insert_before(_BREAK)
        node.insert_after(_BREAK)
    paragraphs = (" ".join(paragraph.split()) for paragraph in tree.text().split(_BREAK))
    return "\n".join(filter(None, paragraphs))
