"""The definitions that a method's `extract` can reach, found by following names through the source."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from bench.io.modules import parsed


@dataclass(frozen=True)
class Reach:
    """Some definitions.

    code         their source, without comments
    names        the globals that they use
    attributes   the attributes that they use, of any object
    assigned     the attributes that they set
    texts        the strings in them, with `*` for each field of an f-string
    """

    code: str
    names: frozenset[str]
    attributes: frozenset[str]
    assigned: frozenset[str]
    texts: frozenset[str]


@lru_cache(maxsize=64)
def reach_of_extract(sources: tuple[bytes, ...]) -> Reach:
    """Follow `extract` and `for_cache` through these modules. An attribute of any object is matched."""
    defined = defaultdict(list)
    for module, source in enumerate(sources):
        for name, node in _definitions(parsed(source)):
            defined[_scoped(module, name)].append((module, node))
    wanted, nodes = [_scoped(0, ".extract"), _scoped(0, ".for_cache")], []
    for scoped in wanted:
        for module, node in defined[scoped]:
            if node not in nodes:
                nodes.append(node)
                wanted += sorted({_scoped(module, name) for name in _uses(node)} - set(wanted))
    used = [name for _, name in wanted]
    return Reach(
        "\n".join(map(ast.unparse, nodes)),
        frozenset(name for name in used if not name.startswith(".")),
        frozenset(name[1:] for name in used if name.startswith(".")),
        frozenset(store.attr for node in nodes for store in _stores(node)),
        frozenset(text for node in nodes for text in _texts(node)),
    )


def _scoped(module: int, name: str) -> tuple[int, str]:
    return -1 if name.startswith(".") else module, name


def patches_package(source: bytes) -> bool:
    """Whether a module assigns to an attribute of something that it imports from this package."""
    module = parsed(source)
    ours = {
        (alias.asname or alias.name).partition(".")[0]
        for node in ast.walk(module)
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
        if (getattr(node, "module", None) or alias.name).partition(".")[0] == "bench"
    }
    return any(ast.unparse(store.value).partition(".")[0] in ours for store in _stores(module))


def _stores(tree: ast.AST) -> list[ast.Attribute]:
    return [n for n in ast.walk(tree) if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)]


def _definitions(module: ast.Module) -> Iterator[tuple[str, ast.stmt]]:
    """Each statement under the names that it gives a value. An attribute's name begins with a dot."""
    for statement in module.body:
        if isinstance(statement, ast.If) and "__name__" in _uses(statement.test):
            continue
        for name in _bound(statement):
            yield name, statement
            if not isinstance(statement, ast.Import | ast.ImportFrom):
                yield f".{name}", statement  # Another module imports it, or reads it as an attribute.
        for member in statement.body if isinstance(statement, ast.ClassDef) else ():
            yield from ((f".{name}", member) for name in _bound(member))


def _bound(statement: ast.stmt) -> Iterator[str]:
    """A function also stands for the attributes that it sets."""
    if isinstance(statement, ast.ClassDef):
        yield statement.name
        return
    yield from (store.attr for store in _stores(statement))
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
        yield statement.name
        return
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.alias):
            yield (node.asname or node.name).partition(".")[0]
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):  # It stands under `if` or `try`.
            yield node.name


def _uses(definition: ast.AST) -> Iterator[str]:
    for node in ast.walk(definition):
        if isinstance(node, ast.Name):
            yield node.id
        elif isinstance(node, ast.Attribute):
            yield f".{node.attr}"
        elif isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] != "bench":
            yield from (f".{alias.name}" for alias in node.names)


def _texts(definition: ast.AST) -> Iterator[str]:
    for node in ast.walk(definition):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.JoinedStr):
            yield "".join(str(part.value) if isinstance(part, ast.Constant) else "*" for part in node.values)
