"""Prints the asyncio client's calls, made from the blocking client's. `make generate` runs it."""

import ast
from pathlib import Path

CLIENT = Path(__file__).resolve().parents[1] / "client" / "broadsheet" / "client"
HEADER = '''"""Generated from ../calls by `make generate`. Edit those files, not this one."""

import asyncio
from collections.abc import AsyncIterator
'''
#: The event stream runs on threads, so `AsyncClient` hands it to one.
LEFT_OUT = {"record_stream"}
#: The calls of other libraries that wait, each with its name under asyncio.
WAITING = {"stub": "stub", "self._channel.close": "self._channel.close", "time.sleep": "asyncio.sleep"}
RENAMED = {"__enter__": "__aenter__", "__exit__": "__aexit__"}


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
        if name := WAITING.get(ast.unparse(node.func)):
            return ast.Await(ast.Call(ast.Name(name), node.args, node.keywords))
        if ast.unparse(node.func) == "list" and node.args and own_method(node.args[0]) == "_pages":
            return ast.parse(f"[each async for each in {ast.unparse(node.args[0])}]", mode="eval").body
        return node


def convert(method: ast.FunctionDef, waiting: set[str]) -> ast.stmt:
    Awaiting(waiting).visit(method)
    method.name = RENAMED.get(method.name, method.name)
    if method.returns and (kind := ast.unparse(method.returns)).startswith("Iterator"):
        method.returns = ast.Name(f"Async{kind}")
    return method if is_listing(method) else ast.AsyncFunctionDef(**vars(method))


def main() -> None:
    print(HEADER)
    methods = []
    for path in sorted(CLIENT.glob("calls/*.py")):
        for statement in ast.parse(path.read_text()).body:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                print(ast.unparse(statement))
            elif isinstance(statement, ast.ClassDef):
                methods += [method for method in statement.body if isinstance(method, ast.FunctionDef)]
    methods = [method for method in methods if method.name not in LEFT_OUT]
    waiting = {method.name for method in methods if not is_listing(method)} - {"_pages"}
    body = [convert(method, waiting) for method in methods]
    print(ast.unparse(ast.ClassDef("AsyncCalls", [ast.Name("Connection")], [], body, [])))


if __name__ == "__main__":
    main()
