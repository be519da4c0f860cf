"""The edits that a finding can carry.

None is ever changed. They are not `frozen`, since such classes take twice as long to define and to instantiate.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass
from pathlib import Path

from mcp_migrate.model.module import module_of, span
from mcp_migrate.text.source import Span


class _Value:
    """Equal by its fields. `dataclass` would write these two anew for each class, at every start."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))


@dataclass(eq=False, repr=False)
class Replace(_Value):
    """An expression or a statement. Two of one node must nest, through `copy`, unless one `overrides` the other."""

    node: ast.AST
    code: str
    overrides: bool = False


@dataclass(eq=False, repr=False)
class Rename(_Value):
    """The identifier of a name, attribute, keyword, parameter, import or definition, or a word wherever it stands in a string.

    It gives way to a `Replace` of the same node.
    """

    node: ast.AST
    old: str
    new: str


@dataclass(eq=False, repr=False)
class AddItem(_Value):
    """To the arguments of a call, the parameters of a function, the bases of a class, a display, an import or a `with`."""

    node: ast.AST
    code: str
    before: ast.AST | None = None
    comment: str = ""


@dataclass(eq=False, repr=False)
class RemoveItem(_Value):
    """An argument, element or imported name. For a dict entry, give its value."""

    node: ast.AST
    comment_moved: bool = False


@dataclass(eq=False, repr=False)
class InsertBefore(_Value):
    """Statements or comments, on lines of their own."""

    node: ast.stmt
    code: str


@dataclass(eq=False, repr=False)
class InsertAfter(_Value):
    """As `InsertBefore`."""

    node: ast.stmt
    code: str


@dataclass(eq=False, repr=False)
class Remove(_Value):
    """A statement or a decorator."""

    node: ast.AST


@dataclass(eq=False, repr=False)
class MakeAsync(_Value):
    """Turns `def` into `async def`."""

    node: ast.FunctionDef


@dataclass(eq=False, repr=False)
class AddDecorator(_Value):
    """Below those that the definition has. The code is without its `@`."""

    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    code: str


@dataclass(eq=False, repr=False)
class RewordComment(_Value):
    """The comment that starts at that offset of the module. The text includes its `#`."""

    node: ast.Module
    start: int
    text: str


@dataclass(eq=False, repr=False)
class MoveImport(_Value):
    """Import this from elsewhere. With `keep_name`, the variable keeps its name through `as`."""

    node: ast.alias
    module: str | Path
    """A library's module by its name, or one of the project's by its path."""
    name: str
    keep_name: bool = False


@dataclass(eq=False, repr=False)
class ReplaceText(_Value):
    """Exact text, in any kind of file."""

    span: Span
    text: str


@dataclass(eq=False, repr=False)
class WriteModule(_Value):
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
