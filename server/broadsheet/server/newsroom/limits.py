"""The stated limits. Text is counted in characters, and ids in bytes of UTF-8."""

ID_BYTES = 1024
NAME = 1000  # a section, tag, language, interest or feed
TITLE = 10_000
TEASER = 100_000
BODY = 1_000_000
URL = 10_000
TAGS = 1000
METADATA = 65_536  # as JSON
DIMENSION = 8192
MAGNITUDE = 1e12  # of a vector's values, so that sums of squares fit float32
WEIGHT = 1e5
BATCH = 100_000
HITS = 10_000  # k plus offset, or a feed's limit
HITS_IN_BATCH = 200_000
FILTER_VALUES = 1000
FILTER_TEXT = 1024  # longer metadata values are stored, but cannot be filtered on
CLUSTERS = 1024
AUDIT_QUERIES = 10_000
VARIANTS = 20
KEY_RATE = 100_000  # calls a second, for a key that is given no rate
QUICK_CALLS = 1024
DATABASE_CALLS = 256
JOBS = 16
STREAMS = 64
