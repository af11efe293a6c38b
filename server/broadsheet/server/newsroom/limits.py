"""The stated limits. The operator's manual takes its table of them from these lines."""

ID_BYTES = 1024  # bytes of UTF-8 in an id
NAME = 1000  # characters in a section, tag, language, interest or feed name
TITLE = 10_000  # characters in a title
TEASER = 100_000  # characters in a teaser
BODY = 1_000_000  # characters in a body, or in the text of a query
URL = 10_000  # characters in a url or an image's address
TAGS = 1000  # tags of an article, or interests of a reader
METADATA = 65_536  # characters of metadata, as JSON
DIMENSION = 8192  # values in a vector
MAGNITUDE = 1e12  # for any value in a vector, so that sums of squares fit float32
WEIGHT = 1e5  # for any weight of a metric
BATCH = 100_000  # records or ids in one call
HITS = 10_000  # for k plus offset, for a feed's limit, and for the candidates to rank
HITS_IN_BATCH = 200_000  # hits or items in the reply to a batch of searches or feeds
FEEDS = 1000  # feeds in one batch
FILTER_VALUES = 1000  # values in a filter
FILTER_TEXT = 1024  # characters in a metadata value that a filter can match; longer ones are still stored
CLUSTERS = 1024  # clusters
AUDIT_QUERIES = 10_000  # queries in an audit
VARIANTS = 20  # variants in an experiment
KEY_RATE = 100_000  # calls a second in each process, for a key that was given no rate of its own
QUICK_CALLS = 1024  # feed, edition and article search calls under way in a process
DATABASE_CALLS = 256  # writes under way in a process, and as many reads of the database
JOBS = 16  # reindexes, audits, runs and backups under way in a process
STREAMS = 64  # event streams open to a process
