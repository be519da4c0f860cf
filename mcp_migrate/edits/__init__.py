"""The edits that a finding can carry.

None is ever changed. They are not `frozen`, since such classes take twice as long to define and to instantiate.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass
from pathlib import Path

from mcp_migrate.model.module import module_of, span
from mcp_migrate.text.source import Span


@dataclass(unsafe_hash=True, repr=False)
class Replace:
    """An expression or a statement. Two of one node must nest, through `copy`, unless one `overrides` the other."""

    node: ast.AST
    code: str
    overrides: bool = False


@dataclass(unsafe_hash=True, repr=False)
class Rename:
    """The identifier of a name, attribute, keyword, parameter, import or definition, or a word wherever it stands in a string.

    It gives way to a `Replace` of the same node.
    """

    node: ast.AST
    old: str
    new: str


@dataclass(unsafe_hash=True, repr=False)
class AddItem:
    """To the arguments of a call, the parameters of a function, the bases of a class, a display, an import or a `with`."""

    node: ast.AST
    code: str
    before: ast.AST | None = None
    comment: str = ""


@dataclass(unsafe_hash=True, repr=False)
class RemoveItem:
    """An argument, element or imported name. For a dict entry, give its value."""

    node: ast.AST
    comment_moved: bool = False


@dataclass(unsafe_hash=True, repr=False)
class InsertBefore:
    node: ast.stmt
    code: str


@dataclass(unsafe_hash=True, repr=False)
class InsertAfter:
    node: ast.stmt
    code: str


@dataclass(unsafe_hash=True, repr=False)
class Remove:
    """A statement or a decorator."""

    node: ast.AST


@dataclass(unsafe_hash=True, repr=False)
class MakeAsync:
    node: ast.FunctionDef


@dataclass(unsafe_hash=True, repr=False)
class AddDecorator:
    """Below those that the definition has. The code is without its `@`."""

    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    code: str


@dataclass(unsafe_hash=True, repr=False)
class RewordComment:
    """The comment that starts at that offset of the module. The text includes its `#`."""

    node: ast.Module
    start: int
    text: str


@dataclass(unsafe_hash=True, repr=False)
class MoveImport:
    """Import this from elsewhere. With `keep_name`, the variable keeps its name through `as`."""

    node: ast.alias
    module: str | Path
    """A library's module by its name, or one of the project's by its path."""
    name: str
    keep_name: bool = False


@dataclass(unsafe_hash=True, repr=False)
class ReplaceText:
    """Exact text, in any kind of file."""

    span: Span
    text: str


@dataclass(unsafe_hash=True, repr=False)
class WriteModule:
    """A module that is ours from top to bottom. Without a text it is deleted."""

    path: Path
    root: Path
    text: str | None


NodeEdit = (
    Replace
    | Rename
    | AddItem
    | RemoveItem
    | InsertBefore
    | InsertAfter
    | Remove
    | MakeAsync
    | AddDecorator
    | RewordComment
    | MoveImport
)
Edit = NodeEdit | ReplaceText | WriteModule


def path_of(edit: Edit) -> Path:
    if isinstance(edit, WriteModule):
        return edit.path
    return edit.span.file.path if isinstance(edit, ReplaceText) else module_of(edit.node).path


def code_of(edit: Edit) -> str:
    return getattr(edit, "code", "")


def trailing_comment(item: ast.AST) -> str:
    """The comment after a list item that has its line to itself."""
    file, start, end = span(item)
    rest = file.text[end : file.line_end(end)].lstrip(" \t,")
    return rest.rstrip() if rest.startswith("#") and not file.text[file.line_start(start) : start].strip() else ""
