"""setup.py, read and never run."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import partial

from mcp_migrate.model.module import Module, last_name, parent
from mcp_migrate.model.nodes import string_of
from mcp_migrate.text.source import Span
from mcp_migrate.workspace.manifests.base import Include, Manifest, Place, Role
from mcp_migrate.workspace.manifests.pep508 import Quoted, Requirement, name_in
from mcp_migrate.workspace.manifests.requirements import read_lines

ROLES = {"install_requires": Role.REQUIRED, "extras_require": Role.OPTIONAL, "tests_require": Role.DEVELOPMENT}
OPENING = re.compile(r"""[a-zA-Z]*("{3}|'{3}|"|')""")


def read_setup(module: Module) -> Manifest:
    manifest, seen = Manifest(module.file), set[ast.AST]()
    manifest.builds = True
    for keyword, role in ROLES.items():
        for string in (each for value in _given(module, keyword) for each in _strings(module, value, seen)):
            place, text, inside = (
                Place(manifest, role, parent(string) if role is Role.OPTIONAL else None),
                str(string.value),
                _inside(module, string),
            )
            if text.endswith((".txt", ".in")):
                manifest.includes.append(Include(module.path.parent / text))
            elif "\n" in inside.text and "\n" in text:
                read_lines(place, inside)
            elif name_in(text):
                kind = Quoted if isinstance(parent(string), ast.List | ast.Tuple | ast.Set) else Requirement
                manifest.declarations.append(kind(place, text, partial(_inside, module, string)))
    for value in _given(module, "python_requires"):
        if isinstance(value, ast.Constant):
            manifest.pythons = [
                Requirement(Place(manifest, Role.CONSTRAINT), f"python{value.value!s}", partial(_inside, module, value))
            ]
    if module.failure:
        raise module.failure
    return manifest


def _given(module: Module, keyword: str) -> Iterator[ast.expr]:
    """As an argument, or as an item of the dict that is unpacked into the call."""
    yield from (each.value for each in module.nodes(ast.keyword) if each.arg == keyword)
    for key in module.strings.get(keyword, ()):
        holder = parent(key)
        if isinstance(holder, ast.Dict) and key in holder.keys:
            yield holder.values[holder.keys.index(key)]
        elif isinstance(holder, ast.Subscript) and isinstance(statement := parent(holder), ast.Assign):
            yield statement.value


def _strings(module: Module, node: ast.AST | None, seen: set[ast.AST]) -> Iterator[ast.Constant]:
    """The strings that can end up in this value, and the names of the files that it is read from."""
    if node is None or node in seen:
        return
    seen.add(node)
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node
    elif isinstance(node, ast.Call) and last_name(node.func) not in ("list", "dict", "sorted", "split", "splitlines"):
        files = (each for each in ast.walk(node) if isinstance(each, ast.Constant))
        yield from (each for each in files if (string_of(each) or "").endswith((".txt", ".in")))
    else:
        for part in _parts(module, node):
            yield from _strings(module, part, seen)


def _parts(module: Module, node: ast.AST) -> list[ast.AST | None]:
    if isinstance(node, ast.Name):
        return [value for use in module.names.get(node.id, ()) for value in _stored(use)]
    if isinstance(node, ast.Dict):
        return [*node.values]
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    if isinstance(node, ast.Call):
        return [node.func] if isinstance(node.func, ast.Attribute) else [*node.args, *node.keywords]
    if isinstance(node, ast.Subscript | ast.Attribute):
        return [node.value]
    return (
        [*ast.iter_child_nodes(node)]
        if isinstance(node, ast.List | ast.Tuple | ast.Set | ast.BinOp | ast.Starred | ast.keyword)
        else []
    )


def _stored(use: ast.AST) -> list[ast.expr | None]:
    """What this mention of a variable puts into it."""
    holder = parent(use)
    if isinstance(holder, ast.Subscript):
        return _stored(holder)
    if isinstance(holder, ast.Assign | ast.AugAssign | ast.AnnAssign) and holder.value is not use:
        return [holder.value]
    call = parent(holder) if last_name(holder) in ("append", "extend", "update") else None
    return [*call.args] if isinstance(call, ast.Call) else []


def _inside(module: Module, string: ast.Constant) -> Span:
    written = module.span(string)
    opening = OPENING.match(written.text)
    return Span(written.file, written.start + opening.end(), written.end - len(opening[1])) if opening else written
