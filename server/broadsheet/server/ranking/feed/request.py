"""What the steps of one feed all look at."""

from broadsheet.server.ranking.arrays import NO_FLOATS, NO_ROWS
from broadsheet.server.ranking.editions.edition_set import EditionSet
from broadsheet.server.ranking.inputs import ArticleTable
from broadsheet.server.ranking.readers.profiles import Profile


class Request:
    """One reader, at one time, before one edition set."""

    __slots__ = ("articles", "blend", "blend_weights", "editions", "now", "profile")

    def __init__(self, profile: Profile, articles: ArticleTable, editions: EditionSet, now: float) -> None:
        self.profile, self.articles, self.editions, self.now = profile, articles, editions, now
        #: The reader's editions and their shares; none if the editions were built for another run.
        self.blend, self.blend_weights = NO_ROWS, NO_FLOATS
        if profile.clusters == len(editions.by_cluster):
            self.blend, self.blend_weights = profile.blend, profile.blend_weights
