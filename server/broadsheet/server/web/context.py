"""What every page stands on."""

from dataclasses import dataclass
from typing import cast

from flask import current_app

from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.newsroom.operating.keys import Keyring
from broadsheet.server.newsroom.operating.overview import Overview
from broadsheet.server.newsroom.operating.survey import Surveyor
from broadsheet.server.web.options import WebOptions


@dataclass(frozen=True)
class Site:
    room: Newsroom
    keys: Keyring
    options: WebOptions
    overview: Overview
    surveyor: Surveyor


def site() -> Site:
    """That of the request being answered."""
    return cast(Site, current_app.extensions["broadsheet"])
