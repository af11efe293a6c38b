"""An XML file as UTF-8, once it is known to be within the limits."""

import re

from feedparser.encodings import convert_to_utf8

from broadsheet.server.importing.source import MB, Source

#: In bytes. feedparser holds the whole feed in memory.
LARGEST = 32 * MB
#: feedparser takes time in the square of the depth, and about a second for 50,000 elements.
DEEPEST, MOST_ELEMENTS = 500, 2_000_000

_ROOT = re.compile(rb"<[a-zA-Z]")
# Any entity but a short one, such as <!ENTITY nbsp "&#160;">, can make a small feed unpack to a huge one.
_GROWING_ENTITY = re.compile(rb'<!ENTITY\s+(?!\w+\s+"(?:&#\w+;|[^&%<"]{0,40})"\s*>)\S')
_MARKUP = re.compile(
    rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|<(/?)([^\s<>/!?]++)([^<>]*+)>", re.DOTALL
)


def document(source: Source, content_type: str | None) -> bytes:
    """The encoding is the operator's, or else the one that the HTTP header or the file itself states."""
    if source.path.stat().st_size > LARGEST:
        raise source.error(f"is larger than the limit of {LARGEST // MB} MB for RSS, Atom and sitemaps")
    if source.encoding:
        data, content_type = "".join(source.lines()).encode(), "application/xml; charset=utf-8"
    else:
        data = source.path.read_bytes()
    text: bytes = convert_to_utf8({"content-type": content_type} if content_type else {}, data, {})
    if _GROWING_ENTITY.search(_ROOT.split(text.replace(b"\0", b""), maxsplit=1)[0]):
        raise source.error("declares XML entities that nest or name other files, which are not unpacked")
    if text.count(b"<") > 2 * MOST_ELEMENTS:
        raise source.error(f"has more XML elements than the limit of {MOST_ELEMENTS:,}")
    _check_depth(source, text)
    return text


def root(data: bytes) -> str:
    """The name of the outermost element, without its prefix."""
    name = next((tag[2] for tag in _MARKUP.finditer(data) if tag[2]), b"")
    return name.rpartition(b":")[2].decode(errors="replace")


def _check_depth(source: Source, data: bytes) -> None:
    """Many feeds are not well formed, so an element also ends with the one that holds it."""
    names: list[bytes] = []
    for tag in _MARKUP.finditer(data):
        ends, name, rest = tag.groups()
        if ends:
            if (names and names[-1] == name) or name in names:
                while names.pop() != name:
                    pass
        elif name and not rest.endswith(b"/"):
            names.append(name)
            if len(names) > DEEPEST:
                raise source.error(f"is nested deeper than the limit of {DEEPEST}")
