"""The `broadsheet` command. A client-only install has it too, so it checks for the server's libraries."""

import sys
from importlib.util import find_spec

SERVER_MODULES = ("sqlalchemy", "alembic", "numba", "faiss", "sklearn", "typer", "grpc_health", "tantivy")


def main() -> int:
    if missing := [name for name in SERVER_MODULES if find_spec(name) is None]:
        sys.exit(
            f"broadsheet needs its server extra (missing: {', '.join(missing)}).\n"
            'From a clone, run: pip install ".[server]"'
        )
    from broadsheet.server.cli.app import run

    return run()
