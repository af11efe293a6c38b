"""Which column fills which field."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.exporting.columns import is_export
from broadsheet.server.importing.options import Options
from broadsheet.server.newsroom.checks import quoted

_ARTICLE = "article_id news_id item_id post_id story_id content_id doc_id document_id entry_id page_id"
_READER = "reader reader_id user_id user uid visitor_id visitor customer_id subscriber_id member_id"
_VECTOR = "vector embedding embeddings"

#: Each field's usual names, best first. Case, spaces and punctuation do not count.
NAMES = {
    "articles": {
        "id": f"id {_ARTICLE} article guid uuid nid mã mã_bài",
        "title": "title headline heading post_title article_title news_title tiêu_đề",
        "body": "body content_text content text content_html body_html body_text html full_text post_content "
        "article_body article_text story nội_dung",
        "teaser": "teaser description abstract summary excerpt post_excerpt standfirst lead lede sapo mô_tả "
        "tóm_tắt",
        "section": "section category section_name category_name section_id category_id topic channel desk "
        "chuyên_mục danh_mục thể_loại",
        "tags": "tags tag keywords categories topics labels subcategory từ_khóa từ_khoá",
        "url": "url link permalink canonical_url web_url article_url đường_dẫn",
        "image": "image image_url thumbnail thumbnail_url featured_image picture photo",
        "language": "language lang locale",
        "published": "published published_at published_time published_date published_on publish_time "
        "publish_date publication_date publication_time date_published pub_date post_date_gmt date_gmt "
        "post_date created_at created created_time date datetime timestamp time ngày_đăng ngày_xuất_bản "
        "thời_gian ngày",
        "expires": "expires expires_at expiry expiry_date expiry_time expire_time expiration expiration_date",
        "embargo": "embargo embargo_until embargoed_until embargo_date embargo_time embargo_at",
        "time_of_day": "",
        "status": "post_status wp_status publish_status publication_status status",
        "metadata": "metadata",
        "vector": _VECTOR,
    },
    "readers": {
        "id": f"id {_READER}",
        "interests": "interests interest topics sections categories tags preferences",
        "metadata": "metadata",
        "vector": _VECTOR,
    },
    "events": {
        "id": "id event_id insert_id message_id uuid",
        "reader": f"{_READER} user_pseudo_id client_id anonymous_id distinct_id device_id cookie_id",
        "article": f"article {_ARTICLE} click_article_id item news post story url page_url page_location "
        "page_path page",
        "kind": "kind event_type event_name event action interaction interaction_type feedback_type type",
        "clicked": "clicked click is_click is_clicked label",
        "time": "time timestamp event_time event_timestamp click_timestamp click_time clicked_at occurred_at "
        "ts datetime created_at date thời_gian",
        "time_of_day": "",
        "feed": "feed feed_id impression_id",
    },
}
#: A table needs one field of each group.
_REQUIRED: dict[str, list[tuple[str, ...]]] = {
    "articles": [("id", "title", "body", "teaser", "url")],
    "readers": [("id",)],
    "events": [("reader",), ("article",)],
}
_TIME_SUFFIXES = ("", "ms", "ts", "utc", "gmt", "s", "micros")
_TIMES = ("published", "expires", "embargo", "time")


def key(name: str) -> str:
    """A name with only what counts in comparing it."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True)
class Layout:
    """A header, understood. Columns are given by their positions."""

    header: Sequence[str]
    fields: dict[str, int]
    #: The named columns that fill no field but the status and are not dropped, in the order of their names.
    others: list[int]
    #: Whether `broadsheet export` wrote the table, so that its text needs no cleaning.
    exported: bool


class Matcher:
    """Matches headers to the fields of articles, readers or events."""

    def __init__(self, what: str, options: Options) -> None:
        self._what, self._options, self._names = what, options, {}
        for field, names in NAMES[what].items():
            suffixes = _TIME_SUFFIXES if field in _TIMES else ("",)
            self._names[field] = [key(name) + suffix for name in names.split() for suffix in suffixes]
        for field in options.map:
            if field not in self._names:
                raise InvalidArgument(
                    f"--map: {what} have no field {quoted(field)}; give FIELD=COLUMN, "
                    f"where FIELD is one of {', '.join(self._names)}"
                )

    def fit(self, header: Sequence[str]) -> int:
        """How many fields the header fills, and more if they are enough."""
        fields = self._fields([*header, *self.paths(header)])
        return len(fields) + (0 if self._missing(fields) else len(self._names))

    def paths(self, header: Sequence[str]) -> dict[str, int]:
        """What `--map` names within a column, such as attributes.title, with that column's position."""
        dotted = [name for name in self._options.map.values() if "." in name]
        keys = [key(name) for name in header] if dotted else []
        roots = {name: key(name.partition(".")[0]) for name in dotted if key(name) not in keys}
        return {name: keys.index(root) for name, root in roots.items() if root and root in keys}

    def layout(self, header: Sequence[str]) -> Layout:
        keys = [key(name) for name in header]
        listed = ", ".join(quoted(name) for name in header[:20] if name) + (", ..." if header[20:] else "")
        for flag, names in (("--map", self._options.map.values()), ("--drop", self._options.drop)):
            if unknown := [name for name in names if key(name) not in keys]:
                raise InvalidArgument(f"has no column {quoted(unknown[0])} for {flag}; it has {listed}")
        fields = self._fields(header)
        if field := self._missing(fields):
            raise InvalidArgument(
                f"has no column for the {field}; name one with --map {field}=COLUMN. Its columns are {listed}"
            )
        if self._what == "articles" and not self._options.map and _of_events(header, fields):
            raise InvalidArgument(
                "looks like a log of events, which would blank the articles in it; use `import events`, "
                "or if it does list articles, say so with --map id=COLUMN"
            )
        dropped = {"", *map(key, self._options.drop)}
        for at, name in enumerate(header):
            if keys[at] not in dropped and name in header[:at]:
                raise InvalidArgument(f"has two columns named {quoted(name)}; rename one")
        exported = is_export(self._what, [name for name in header if name])
        taken = [at for field, at in fields.items() if field != "status"]
        others = [at for at, name in enumerate(keys) if name not in dropped and at not in taken]
        return Layout(header, fields, [] if exported else sorted(others, key=keys.__getitem__), exported)

    def _fields(self, header: Sequence[str]) -> dict[str, int]:
        free = {key(name): at for at, name in reversed(list(enumerate(header)))}
        for name in self._options.drop:
            free.pop(key(name), None)
        mapped = self._options.map
        fields = {field: free[key(name)] for field, name in mapped.items() if key(name) in free}
        for field, names in self._names.items():
            found = (free[name] for name in names if name in free and free[name] not in fields.values())
            if field not in mapped and (at := next(found, None)) is not None:
                fields[field] = at
        alone = "teaser" in fields and "body" not in fields and "teaser" not in mapped
        if alone and key(header[fields["teaser"]]) != "teaser":  # a description is all the text there is
            fields["body"] = fields.pop("teaser")
        return fields

    def _missing(self, fields: dict[str, int]) -> str | None:
        return next((group[0] for group in _REQUIRED[self._what] if fields.keys().isdisjoint(group)), None)


def _of_events(header: Sequence[str], article_fields: dict[str, int]) -> bool:
    """Whether a table names readers, and has nothing for an article to be made of."""
    has_readers = not set(map(key, header)).isdisjoint(map(key, NAMES["events"]["reader"].split()))
    return has_readers and article_fields.keys().isdisjoint(("title", "body", "teaser", "vector"))
