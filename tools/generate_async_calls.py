"""Prints the asyncio client's calls, made from the blocking client's. `make generate` runs it."""

import ast
from pathlib import Path

CLIENT = Path(__file__).resolve().parents[1] / "client" / "broadsheet" / "client"
HEADER = '''"""Generated from ../calls by `make generate`. Edit those files, not this one."""

from collections.abc import AsyncIterator

from broadsheet.client.aio.base import AsyncBase
'''
#: The event stream runs on threads. A coroutine has no need of it: it can have many `record` calls in flight.
LEFT_OUT = {"record_stream"}


def own_method(node: ast.AST) -> str | None:
    """NAME, if the node is a call of `self.NAME`."""
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id="self"), attr=name)):
            return name
    return None


def is_listing(method: ast.FunctionDef) -> bool:
    """Whether it hands back pages for the caller to loop over."""
    last = method.body[-1]
    return isinstance(last, ast.Return) and last.value is not None and own_method(last.value) == "_pages"


class Awaiting(ast.NodeTransformer):
    """Awaits the calls that reach the server, and gathers pages with `async for`."""

    def __init__(self, waiting: set[str]) -> None:
        self._waiting = waiting

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if own_method(node) in self._waiting:
            return ast.Await(node)
        if ast.unparse(node.func) == "list" and node.args and own_method(node.args[0]) == "_pages":
            return ast.parse(f"[each async for each in {ast.unparse(node.args[0])}]", mode="eval").body
        return node


def convert(method: ast.FunctionDef, waiting: set[str]) -> ast.stmt:
    Awaiting(waiting).visit(method)
    if not is_listing(method):
        return ast.AsyncFunctionDef(**vars(method))
    method.returns = ast.Name(f"Async{ast.unparse(method.returns or method)}")
    return method


def main() -> None:
    print(HEADER)
    methods = []
    for path in sorted(CLIENT.glob("calls/*.py")):
        for statement in ast.parse(path.read_text()).body if path.stem != "base" else ():
            if isinstance(statement, ast.Import | ast.ImportFrom):
                print(ast.unparse(statement))
            elif isinstance(statement, ast.FunctionDef):
                print(f"from broadsheet.client.calls.{path.stem} import {statement.name}")
            elif isinstance(statement, ast.ClassDef):
                methods += [method for method in statement.body if isinstance(method, ast.FunctionDef)]
    methods = [method for method in methods if method.name not in LEFT_OUT]
    waiting = {"_call", *(method.name for method in methods if not is_listing(method))}
    body = [convert(method, waiting) for method in methods]
    print(ast.unparse(ast.ClassDef("AsyncCalls", [ast.Name("AsyncBase")], [], body, [])))


if __name__ == "__main__":
    main()
