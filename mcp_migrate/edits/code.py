"""Pieces of the code that edits carry.

Code is a plain string, written with four spaces and double quotes. These functions return markers to put in
it, which the rewriter replaces once it knows the file: its other edits, its imports and the names in use.
"""

from __future__ import annotations

import ast
import json
import re
import textwrap
from pathlib import Path
from typing import NamedTuple

from mcp_migrate.model.module import Module
from mcp_migrate.text.patterns import regex

MARKER = regex(r"\0([a-z])([^\0]*)\0")
COPY = regex(r"\0s[A-Za-z_]+:\d+\0")


class Helper(NamedTuple):
    name: str
    source: str
    shared: bool

    @classmethod
    def decode(cls, payload: str) -> Helper:
        return cls(*json.loads(bytes.fromhex(payload)))


def copy(node: ast.AST) -> str:
    """The node, from the file being edited, with every other edit inside it applied and the parentheses that it needs."""
    return f"\0s{type(node).__name__}:{id(node)}\0"


def copied_nodes(module: Module, code: str) -> dict[str, ast.AST]:
    """The nodes that the code copies, by their marker."""
    wanted = set(COPY.findall(code))
    found: dict[str, ast.AST] = {}
    for kind in {marker[2 : marker.index(":")] for marker in wanted}:
        nodes: list[ast.AST] = module.nodes(getattr(ast, kind))
        found |= {copy(node): node for node in nodes if copy(node) in wanted}
    return found


def imported(module: str, name: str = "") -> str:
    """A name from a library, or the module itself, imported if the file lacks it."""
    return f"\0i{module}:{name}\0"


def from_project(path: Path, name: str) -> str:
    """A global of one of the project's modules."""
    return f"\0p{name}:{str(path).encode().hex()}\0"


def project_name(payload: str) -> tuple[str, Path]:
    """The name and the module of a `from_project` marker."""
    name, path = payload.split(":")
    return name, Path(bytes.fromhex(path).decode())


def helper(name: str, source: str, shared: bool = False) -> str:
    """A definition that is written into the project once. `shared` marks state, which must never be copied."""
    return f"\0h{json.dumps([name, block(source), shared]).encode().hex()}\0"


def block(source: str) -> str:
    return textwrap.dedent(source).strip("\n").rstrip()


def indented(source: str, levels: int = 1) -> str:
    return textwrap.indent(source, "    " * levels)


def literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def markers(code: str, kind: str) -> list[str]:
    return [payload for found, payload in MARKER.findall(code) if found == kind]


def libraries_in(code: str) -> set[str]:
    """The top-level modules that the code and its helpers import."""
    direct = {re.split(r"[.:]", payload)[0] for payload in markers(code, "i")}
    return direct.union(*(libraries_in(Helper.decode(payload).source) for payload in markers(code, "h")))
