"""What every route stands on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from flask import current_app

from broadsheet.server.newsroom.keys import Keyring
from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.newsroom.overview import Overview
from broadsheet.server.newsroom.survey import Surveyor
from broadsheet.server.web.options import WebOptions
from broadsheet.server.web.printing import Printer


@dataclass(frozen=True)
class Site:
    room: Newsroom
    keys: Keyring
    options: WebOptions
    metrics: Callable[[], bytes]
    overview: Overview
    surveyor: Surveyor
    printer: Printer


def site() -> Site:
    """That of the request being answered."""
    return cast(Site, current_app.extensions["broadsheet"])
