"""Articles of the public data sets."""

import csv
import gzip

from broadsheet.server.text import Document
from harness import DATA


def labelled(name):
    """{document: category} for the distinct articles of vnexpress, bbc, agnews or thucnews, in file order."""
    with gzip.open(DATA / name / "articles.csv.gz", "rt", encoding="utf-8", newline="") as file:
        return {
            Document(row["title"], row.get("description") or row.get("text") or ""): row["category"]
            for row in csv.DictReader(file)
        }


def mind_rows(name):
    """The rows of MIND's "news" or "behaviors" file."""
    with gzip.open(DATA / "mind" / f"{name}.tsv.gz", "rt", encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
