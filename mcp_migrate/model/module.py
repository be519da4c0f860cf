"""One Python file: its tree, and an index of its nodes."""

from __future__ import annotations

import ast
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

from mcp_migrate.model.linking import NodesByKind, NodeT, link
from mcp_migrate.text import syntax
from mcp_migrate.text.patterns import regex
from mcp_migrate.text.positions import Positions
from mcp_migrate.text.search import Sign, TextSearch
from mcp_migrate.text.source import BadInput, SourceFile, Span

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef

TEST_PATH = regex(r"(^|/)(tests?/|testing/|test_[^/]*$|[^/]*_tests?\.py$|tests?\.py$|conftest\.py$)")

GENERICS = {
    *("Annotated", "Awaitable", "Callable", "Optional", "Union", "Type", "type", "Iterable", "Mapping", "Sequence"),
    *("dict", "list", "set", "tuple", "Dict", "List", "Set", "Tuple"),
}
"""What is assigned a subscript of one of these is an alias of a type."""


class Module:
    def __init__(self, file: SourceFile, root: Path) -> None:
        self.file, self.path, self.root = file, file.path, root
        self.is_test = bool(TEST_PATH.search(file.path.as_posix()[len(root.as_posix()) :]))
        self.sort_key = str(file.path)
        self.failure: BadInput | None = None
        self.scope_cache: dict[str, dict[ast.AST, list[ast.AST]]] = {}
        self.read_cache: dict[str, dict[ast.AST, list[ast.Name]]] = {}
        self.body_cache: dict[ast.AST, list[ast.AST]] = {}
        self._positions = Positions(file, file.text)
        self.search = TextSearch(file.text)
        self._linked: NodesByKind = defaultdict(list)

    def has_word(self, *words: str) -> bool:
        return self.search.has_word(*words)

    def shows(self, sign: Sign, name: str) -> bool:
        """That is asked only to spare the parsing, so it is true once that is done."""
        return "tree" in vars(self) or sign(self.search, name)

    @cached_property
    def tree(self) -> ast.Module:
        """An empty tree, with `failure` set, if the file cannot be analysed."""
        try:
            tree, self._positions.parsed_text = syntax.parse(self.path, self.file.text)
            if link(tree, None, self, self._linked) > syntax.MAX_NESTING:
                raise BadInput(self.path, syntax.TOO_DEEP)
        except BadInput as failure:
            tree, self.failure = ast.Module([], []), failure
            vars(tree).update(owner=self, parent=None)
            self._linked.clear()
        return tree

    @cached_property
    def _nodes(self) -> NodesByKind:
        for holder in _annotations(self._linked) if self.tree.body else ():
            self._open_quoted(holder)
        return self._linked

    def discard(self) -> None:
        """Free its tree. Only `file` and the paths can be used after this."""
        for node in chain.from_iterable(vars(self).get("_linked", {}).values()):
            node.parent = None
        for name in vars(self).keys() - {"file", "path", "root"}:
            delattr(self, name)

    def nodes(self, *kinds: type[NodeT]) -> list[NodeT]:
        """All nodes of these exact types, in no fixed order, those of quoted annotations included."""
        found: list[NodeT] = []
        for kind in kinds:
            found += self._nodes.get(kind, ())
        return found

    @cached_property
    def names(self) -> dict[str, list[ast.Name]]:
        return _grouped(self.nodes(ast.Name), attrgetter("id"))

    @cached_property
    def attributes(self) -> dict[str, list[ast.Attribute]]:
        return _grouped(self.nodes(ast.Attribute), attrgetter("attr"))

    @cached_property
    def keywords(self) -> dict[str, list[ast.keyword]]:
        return _grouped(self.nodes(ast.keyword), attrgetter("arg"))

    @cached_property
    def declarations(self) -> list[ast.Global | ast.Nonlocal]:
        return self.nodes(ast.Global, ast.Nonlocal)

    @cached_property
    def strings(self) -> dict[str, list[ast.Constant]]:
        return _grouped([node for node in self.nodes(ast.Constant) if type(node.value) is str], attrgetter("value"))

    @cached_property
    def definitions(self) -> dict[str, list[ast.AST]]:
        """Everything but a plain name that binds a name."""
        kinds: tuple[type[ast.AST], ...] = (ast.alias, ast.arg, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
        return _grouped(self.nodes(*kinds, ast.ExceptHandler, ast.MatchAs, ast.MatchStar), bound_name)

    @cached_property
    def renamed_imports(self) -> dict[str, list[ast.alias]]:
        """The imports with `as`, by the name that they import."""
        return _grouped([alias for alias in self.nodes(ast.alias) if alias.asname], attrgetter("name"))

    @cached_property
    def type_tested(self) -> set[str]:
        """The last names of what `isinstance` and `match` look at."""
        tests = map(parent, self.names.get("isinstance", ()))
        subjects = [test.args[0] for test in tests if isinstance(test, ast.Call) and test.args]
        subjects += [match.subject for match in self.nodes(ast.Match)]
        return set(map(last_name, subjects))

    @cached_property
    def masked(self) -> bool:
        return bool(self.tree) and self._positions.parsed_text != self.file.text

    def span(self, node: ast.AST) -> Span:
        positions = self._positions
        if node not in positions.placed and sys.version_info < (3, 12) and (text := outermost_fstring(node)):
            positions.place_fields(text)
        return Span(self.file, *(positions.placed.get(node) or positions.offsets(node)))

    def _open_quoted(self, annotation: ast.AST) -> None:
        """Parse the strings of an annotation, and index what they say as code."""
        if type(annotation) is ast.Subscript:
            head, inner = last_name(annotation.value), annotation.slice
            if head == "Annotated" and type(inner) is ast.Tuple:
                self._open_quoted(inner.elts[0])
            elif head != "Literal":
                self._open_quoted(inner)
        elif type(annotation) is ast.BinOp:
            self._open_quoted(annotation.left)
            self._open_quoted(annotation.right)
        elif type(annotation) is ast.Tuple or type(annotation) is ast.List:
            for item in annotation.elts:
                self._open_quoted(item)
        elif type(annotation) is ast.Constant and type(annotation.value) is str:
            self._open(annotation, annotation.value)

    def _open(self, string: ast.Constant, code: str) -> None:
        written = self.span(string)
        start = written.text.find(code)
        parsed = syntax.parse_expression(code)
        if parsed and start > 0:
            self._positions.place(parsed, parsed, code, written.start + start)
            vars(string)["quoted"] = parsed
            link(parsed, string, self, self._linked)


def _annotations(nodes: NodesByKind) -> list[ast.AST]:
    found = [node.annotation for kind in (ast.arg, ast.AnnAssign) for node in nodes[kind]]
    found += [node.returns for kind in (ast.FunctionDef, ast.AsyncFunctionDef) for node in nodes[kind]]
    found += [node.args[0] for node in nodes[ast.Call] if node.args and last_name(node.func) == "cast"]
    found += [node.value for node in nodes[ast.AnnAssign] if last_name(node.annotation) == "TypeAlias"]
    found += [node.value for node in nodes[ast.Assign] if _is_generic(node.value)]
    found += [node.value for node in nodes[ast.keyword] if node.arg == "bound"]
    return [node for node in found if node and type(node) is not ast.Name]


def _is_generic(value: ast.expr) -> bool:
    return type(value) is ast.Subscript and last_name(value.value) in GENERICS


def _grouped(nodes: list[NodeT], key: Callable[[NodeT], str]) -> dict[str, list[NodeT]]:
    groups: dict[str, list[NodeT]] = {}
    for node in nodes:
        name = key(node)
        if name in groups:
            groups[name].append(node)
        else:
            groups[name] = [node]
    return groups


parent: Callable[[Any], ast.AST | None] = attrgetter("parent")
module_of: Callable[[Any], Module] = attrgetter("owner")
PLACE: Callable[[Any], tuple[str, int, int]] = attrgetter("owner.sort_key", "lineno", "col_offset")


def bound_name(node: ast.AST) -> str:
    if type(node) is ast.arg:
        return node.arg
    if type(node) is ast.alias:
        return node.asname or node.name.partition(".")[0]
    return node.id if type(node) is ast.Name else getattr(node, "name", None) or ""


def last_name(node: ast.AST | None) -> str:
    """`c` for `a.b.c` or `c`."""
    if type(node) is ast.Name:
        return node.id
    return node.attr if type(node) is ast.Attribute else ""


def ancestors(node: Any) -> Iterator[ast.AST]:
    while node := node.parent:
        yield node


def span(node: ast.AST) -> Span:
    return module_of(node).span(node)


def outermost_fstring(node: ast.AST) -> ast.JoinedStr | None:
    found = None
    outer: Any = node
    while outer and not isinstance(outer, ast.stmt):
        outer = outer.parent
        if type(outer) is ast.JoinedStr:
            found = outer
    return found
