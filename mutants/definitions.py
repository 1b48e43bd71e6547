"""Finds a function, method or constant of the gateway by name, whichever file holds it."""

import ast
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

PACKAGE = "orderproof.gateway"


def gateway_folder() -> Path:
    spec = find_spec(PACKAGE)
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent


def original(file: str) -> str:
    return (gateway_folder() / file).read_text(encoding="utf-8")


def places(name: str) -> list[tuple[str, str]]:
    """Each file that defines `name`, with the name as that file has it.

    A name is "Class.method", "function" or "CONSTANT", after its module's stem if need be.
    The stem alone is the whole module.
    """
    found = []
    for file in _files():
        stem = Path(file).stem
        local = "" if name == stem else name.removeprefix(f"{stem}.")
        if local in spans(original(file)):
            found.append((file, local))
    return found


@cache
def spans(source: str) -> dict[str, slice]:
    """Where each definition stands in the text, in whole lines."""
    starts = [0]
    for line in source.split("\n"):
        starts.append(starts[-1] + len(line) + 1)
    return {"": slice(0, len(source))} | {
        name: slice(starts[node.lineno - 1], starts[node.end_lineno or node.lineno])
        for name, node in _definitions(ast.parse(source).body, "")
    }


@cache
def _files() -> list[str]:
    folder = gateway_folder()
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*.py"))


def _definitions(body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, ast.stmt]]:
    for node in body:
        match node:
            case ast.ClassDef(name=name):
                yield from _definitions(node.body, f"{prefix}{name}.")
            case (
                ast.FunctionDef(name=name)
                | ast.Assign(targets=[ast.Name(id=name)])
                | ast.AnnAssign(target=ast.Name(id=name))
            ):
                yield prefix + name, node
