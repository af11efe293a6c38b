from dataclasses import fields, replace
from datetime import UTC, datetime

from broadsheet import model
from broadsheet.model import Item, Summary
from broadsheet.v1.feeds_pb2 import RankArticlesResponse
from broadsheet.wire import METHODS, decode, encode


def test_each_record_has_exactly_the_fields_of_its_message():
    files = {method.request.DESCRIPTOR.file for method in METHODS.values()}
    messages = [kind for file in files for kind in file.message_types_by_name.values()]
    pairs = [(getattr(model, kind.name), kind) for kind in messages if hasattr(model, kind.name)]
    assert len(pairs) > 25
    for record, message in pairs:
        assert {field.name for field in fields(record)} == set(message.fields_by_name), message.name


def test_a_remembered_summary_never_stands_for_a_changed_one():
    first = Summary("a1", "Draft", published=datetime(2030, 3, 1, tzinfo=UTC))
    changed = [
        replace(first, title="Final"),
        replace(first, published=None),
        replace(first, teaser="x" * 5000),
    ]
    many = [Summary(f"b{n}") for n in range(5000)]
    items = [Item(summary, 1.0, "edition") for summary in (first, *changed, first, *many, *changed)]
    assert decode(encode(RankArticlesResponse, {"items": items})) == {"items": items}
