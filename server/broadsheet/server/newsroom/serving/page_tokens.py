"""A feed's page token: what the reader has been given so far.

It holds the articles' ids, not a position, so that any server can go on from it whatever has changed.
"""

import binascii
import zlib
from collections.abc import Sequence

from broadsheet.model.errors import InvalidArgument

_TO_URL, _FROM_URL = bytes.maketrans(b"+/", b"-_"), bytes.maketrans(b"-_", b"+/")


def _seal(reader: str, ids: bytes) -> bytes:
    return zlib.crc32(ids, zlib.crc32(reader.encode())).to_bytes(4)


def page_token_of(reader: str, shown: Sequence[str]) -> str:
    ids = "\0".join(shown).encode()
    return binascii.b2a_base64(_seal(reader, ids) + ids, newline=False).translate(_TO_URL).decode()


def shown_before(reader: str, token: str) -> list[str]:
    try:
        data = binascii.a2b_base64(token.encode().translate(_FROM_URL), strict_mode=True)
        if data[:4] == _seal(reader, data[4:]):
            return data[4:].decode().split("\0")
    except ValueError:
        pass
    raise InvalidArgument("page_token: is not one that this reader's feed gave")
