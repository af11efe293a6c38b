"""`python -m broadsheet.server` is the `broadsheet` command."""

import sys

from broadsheet.server.launcher import main

if __name__ == "__main__":
    sys.exit(main())
