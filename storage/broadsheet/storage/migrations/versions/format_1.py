"""Format 1: the first tables."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, Double, Index, Integer, LargeBinary, Text

revision = "1"
down_revision = None

Id = Text().with_variant(Text(collation="C"), "postgresql")


def key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def required(kind: Any, *names: str, index: bool = False) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False, index=index) for name in names]


def upgrade() -> None:
    site = op.create_table(
        "site",
        key("id", Integer),
        *required(BigInteger, "version", "content_version", "horizon", "next_cluster", "index_version"),
        *required(Integer, "space"),
        Column("run", Integer),
        *required(JSON, "settings", "index_settings"),
        Column("audit_asked", BigInteger),
    )
    op.create_table(
        "articles",
        key("id", Id),
        *required(BigInteger, "version", index=True),
        *required(BigInteger, "stored"),
        Column("published", BigInteger),
        Column("expires", BigInteger, index=True),
        *required(Text, "title", "teaser", "section", "url", "image", "language"),
        *required(JSON, "tags", "metadata"),
        *required(Text, "body"),
    )
    op.create_table(
        "readers",
        key("id", Id),
        *required(BigInteger, "version", index=True),
        Column("last_seen", BigInteger),
        Column("interests", JSON),
        Column("metadata", JSON),
        Column("vector", LargeBinary),
    )
    op.create_table(
        "events",
        key("id", Id),
        *required(BigInteger, "version", index=True),
        *required(Id, "reader"),
        *required(Id, "article", index=True),
        *required(Text, "kind", "feed"),
        Column("time", BigInteger),
        Column("counted", BigInteger, index=True),
        Index("ix_events_history", "reader", "counted", "article", "kind"),
    )
    op.create_table(
        "debuts",
        key("article", Id),
        *required(BigInteger, "version", index=True),
        *required(BigInteger, "time"),
    )
    op.create_table(
        "deletions",
        key("version", BigInteger),
        key("kind", Text),
        key("id", Id),
        *required(BigInteger, "time"),
    )
    spaces = op.create_table(
        "spaces",
        key("id", Integer),
        *required(Text, "vectors", "metric"),
        *required(Integer, "dimension"),
        *required(BigInteger, "fitted_version", "fitted_articles", "tastes_version"),
        Column("weights", LargeBinary),
    )
    op.create_table("vectorisers", key("space", Integer), *required(LargeBinary, "state"))
    op.create_table(
        "article_vectors",
        key("space", Integer),
        key("article", Id),
        *required(LargeBinary, "vector"),
        Column("terms", LargeBinary),
    )
    op.create_table(
        "reader_vectors",
        key("space", Integer),
        key("reader", Id),
        *required(Double, "clicks", "focus"),
        *required(LargeBinary, "vector"),
    )
    op.create_table(
        "runs",
        key("id", Integer),
        *required(BigInteger, "version", "time", "readers"),
        *required(Integer, "clusters"),
        *required(Double, "seconds"),
        *required(Text, "outcome", "note"),
        *required(JSON, "report", "labels"),
        Column("centroids", LargeBinary),
    )
    op.create_table(
        "publications",
        key("name", Text),
        *required(BigInteger, "version", "content_version", "time"),
        *required(LargeBinary, "data"),
    )
    op.create_table(
        "audits",
        key("version", BigInteger),
        Column("index_version", BigInteger),
        *required(BigInteger, "time"),
        *required(JSON, "result"),
    )
    op.create_table(
        "experiments",
        key("name", Id),
        *required(JSON, "variants"),
        *required(BigInteger, "started"),
        Column("stopped", BigInteger),
    )
    op.create_table(
        "api_keys",
        key("digest", Id),
        *required(Id, "name"),
        *required(Text, "role"),
        *required(Double, "rate"),
        *required(BigInteger, "created"),
        Column("revoked", BigInteger),
    )
    op.create_table(
        "rules",
        key("id", Id),
        *required(BigInteger, "version", "created"),
        *required(Text, "action", "article", "section", "tag", "note", "author"),
        *required(JSON, "clusters"),
        Column("slot", Integer),
        Column("strength", Double),
        Column("share", Double),
        Column("start", BigInteger),
        Column("end", BigInteger),
    )
    op.create_table("successors", key("cluster", BigInteger), *required(BigInteger, "successor"))
    op.create_table("opt_outs", key("fingerprint", Id))
    op.create_table("milestones", key("version", BigInteger), *required(BigInteger, "time"))
    lease = op.create_table(
        "lease", key("id", Integer), *required(BigInteger, "token"), Column("expires", BigInteger)
    )

    versions = {"version": 0, "content_version": 0, "horizon": 0, "index_version": 0}
    op.execute(
        site.insert().values(id=1, space=1, next_cluster=1, settings={}, index_settings={}, **versions)
    )
    unfitted = {"fitted_version": 0, "fitted_articles": 0, "tastes_version": 0}
    op.execute(spaces.insert().values(id=1, vectors="", dimension=0, metric="cosine", **unfitted))
    op.execute(lease.insert().values(id=1, token=0))
