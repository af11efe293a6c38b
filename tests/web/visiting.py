"""A server with a web port, and plain HTTP requests to it."""

import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlencode

from broadsheet.client import Client
from broadsheet.server.newsroom.operating import keys
from broadsheet.server.service import serving
from broadsheet.server.web import WebOptions
from broadsheet.wire import METHODS
from harness.running import PATIENCE


def fetch(address, path, *, key=None, form=None, body=None, **headers):
    """GET, or POST with a `form` or a JSON `body`. It follows no redirect."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    if key:
        headers["Authorization"] = f"Bearer {key}"
    data = None
    if form is not None:
        data, headers["Content-Type"] = urlencode(form, doseq=True), "application/x-www-form-urlencoded"
    elif body is not None:
        data = body if isinstance(body, bytes) else json.dumps(body)
        headers.setdefault("Content-Type", "application/json")
    with closing(HTTPConnection(address, timeout=PATIENCE)) as connection:
        connection.request("GET" if data is None else "POST", path, data, headers)
        response = connection.getresponse()
        data = response.read()
    return SimpleNamespace(
        status=response.status,
        headers=response.headers,
        data=data,
        text=data.decode(errors="replace"),
        json=lambda: json.loads(data),
    )


@contextmanager
def opened(database, clock, keyed=False, **options):
    """Gives `.news` (an admin's client), `.get`, `.call` (an RPC by name, as an admin), `.address`, `.url`,
    `.grpc`, `.database`, and `.keys` by role.
    """
    made = {role: keys.create(database, f"{role} key", role, clock()) for role in keys.ROLES if keyed}
    with (
        serving(database, worker=False, clock=clock, web_port=0, web=WebOptions(**options)) as address,
        Client(address, timeout=PATIENCE, key=made.get("admin")) as news,
    ):
        yield SimpleNamespace(
            news=news,
            keys=made,
            database=database,
            address=address.web,
            grpc=address,
            call=lambda name, body, **request: fetch(
                address.web, METHODS[name].path, body=body, **{"key": made.get("admin")} | request
            ),
            url=f"http://{address.web}",
            get=lambda path, **request: fetch(address.web, path, **request),
        )


def listed(response):
    """The articles' ids in an edition's JSON."""
    return [item["article"]["id"] for item in response.json()["items"]]


PHONE = {"viewport": {"width": 360, "height": 740}}


def press(within, name, role="button"):
    """Presses a control of a page or of a part of one, and waits for the page that follows."""
    with getattr(within, "page", within).expect_navigation():
        within.get_by_role(role, name=name, exact=isinstance(name, str) or None).press("Enter")


def text(page, selector="main"):
    """What an editor reads there."""
    return " ".join(" ".join(page.locator(selector).all_inner_texts()).split())
