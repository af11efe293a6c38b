"""What a site asks and tells over HTTP, so that it needs no gRPC."""

import json
import re
from dataclasses import asdict
from typing import Any

from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from google.protobuf import json_format

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.web import guards
from broadsheet.server.web.context import site
from broadsheet.server.web.edition_routes import edition_url
from broadsheet.v1 import readers_pb2
from broadsheet.wire import decode

api = Blueprint("api", __name__)
api.before_request(guards.check_host)

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


@api.get("/placement")
def placement() -> ResponseReturnValue:
    guards.admit("read")
    found = site().room.feeds.placement(request.args.get("reader", ""))
    return asdict(found) | {"edition": edition_url(found.cluster)}


@api.post("/events")
def events() -> ResponseReturnValue:
    """The body is RecordEventsRequest in protobuf's JSON."""
    guards.admit("write")
    try:
        body = request.get_json()
        if not isinstance(body, dict):
            raise InvalidArgument('body: must be an object such as {"events": [...]}')
        json.dumps(body, ensure_ascii=False).encode()  # JSON can spell half a character, and protobuf cannot
        try:
            message = json_format.ParseDict(body, readers_pb2.RecordEventsRequest())
        except json_format.ParseError:
            _name_usual_mistake(body.get("events"))
            raise
    except (json_format.ParseError, RecursionError, UnicodeError) as error:
        raise InvalidArgument(f"body: {str(error).splitlines()[0][:300]}") from None
    return {"count": site().room.record(decode(message)["events"])}


def _name_usual_mistake(events: Any) -> None:
    """Raises InvalidArgument for the mistakes that protobuf's own messages misdescribe."""
    for position, event in enumerate(events if isinstance(events, list) else ()):
        if not isinstance(event, dict):
            raise InvalidArgument(f"events[{position}]: must be an object")
        for field in ("reader", "article", "kind", "id", "feed"):
            if not isinstance(event.get(field), str | None):
                raise InvalidArgument(f"events[{position}].{field}: must be text, in quotation marks")
        if event.get("time") is not None and not _TIME.fullmatch(str(event["time"])):
            raise InvalidArgument(
                f"events[{position}].time: must have seconds and a time zone, "
                "as in 2030-03-01T15:00:00Z or 2030-03-01T15:00:00+07:00"
            )
