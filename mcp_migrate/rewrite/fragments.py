"""Parsing the code of an edit, and putting the nodes that it copies into it."""

from __future__ import annotations

import ast
from typing import Any, NamedTuple

import libcst as cst

from mcp_migrate.rewrite.brackets import items_of
from mcp_migrate.rewrite.precedence import guarded, parenthesised

LIST_FORMS: list[tuple[Any, str]] = [
    (ast.Call | ast.ClassDef, "f({})"),
    (ast.FunctionDef | ast.AsyncFunctionDef, "def f({}): pass"),
    (ast.With | ast.AsyncWith, "with {}: pass"),
    (ast.ImportFrom, "from m import {}"),
    (ast.Import, "import {}"),
    (ast.Dict, "{{{}}}"),
    (ast.List | ast.Set | ast.Tuple, "[{}]"),
]


class Items(NamedTuple):
    """What stands for one item of a list, where that is no mere expression: `name=value`, `*rest`, or several."""

    nodes: list[Any]


class Statements(NamedTuple):
    nodes: list[cst.BaseStatement]


class Fragment(NamedTuple):
    code: str
    copies: dict[str, Any]
    """By the name that holds its place in the code."""

    def expression(self) -> Any:
        if self.code in self.copies:
            return self.copies[self.code]
        if self.code.isidentifier():
            return cst.Name(self.code)
        try:
            parsed = cst.parse_expression(self.code)
        except cst.ParserSyntaxError:
            parsed = cst.parse_expression(f"({self.code})")  # Its lines break outside any bracket.
        return self.filled(parsed)

    def items(self, holder: ast.AST) -> list[Any]:
        form = next(form for kinds, form in LIST_FORMS if isinstance(holder, kinds))
        parsed: Any = cst.parse_statement(form.format(self.code) + "\n")
        if isinstance(parsed, cst.SimpleStatementLine):
            parsed = getattr(parsed.body[0], "value", parsed.body[0])
        return items_of(self.filled(parsed))

    def case(self) -> cst.MatchCase:
        """A pattern, which may bring a guard."""
        statement = self.filled(cst.parse_statement(f"match 1:\n case {self.code}: pass\n"))
        case: cst.MatchCase = statement.cases[0]
        return case

    def filled(self, parsed: cst.CSTNode) -> Any:
        return parsed.visit(_Filler(self.copies)) if self.copies else parsed


class _Filler(cst.CSTTransformer):
    def __init__(self, copies: dict[str, Any]) -> None:
        super().__init__()
        self._copies = copies

    def on_visit(self, node: cst.CSTNode) -> bool:
        return not isinstance(node, cst.Name | cst.BaseParenthesizableWhitespace) and self._whole_copy(node) is None

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        copy = self._whole_copy(original_node)
        if isinstance(copy, Statements):
            return cst.FlattenSentinel(_in_place_of(original_node, copy.nodes))
        if isinstance(copy, Items):
            *rest, last = copy.nodes
            return cst.FlattenSentinel([*rest, last.with_changes(comma=original_node.comma)])
        if copy is not None:
            return copy
        if isinstance(original_node, cst.Name) and original_node.value in self._copies:
            copy = self._copies[original_node.value]
            return parenthesised(copy) if original_node.lpar else copy
        return guarded(updated_node)

    def _whole_copy(self, node: Any) -> Any:
        """The copy that replaces this whole line, item or pattern, and not only the name in it."""
        name: Any = None
        if isinstance(node, cst.SimpleStatementLine):
            name = getattr(node.body[0], "value", None)
        elif isinstance(node, cst.Arg | cst.Element):
            name = node.value
        elif isinstance(node, cst.MatchAs):
            name = node.name
        copy = self._copies.get(name.value) if isinstance(name, cst.Name) else None
        return copy if isinstance(copy, Statements | Items | cst.MatchPattern) else None


def _in_place_of(line: cst.SimpleStatementLine, statements: list[Any]) -> list[Any]:
    """They take over the line's comments. The one at its end moves above them where their own end is not free."""
    first, *rest = statements
    above, ending = list(line.leading_lines), line.trailing_whitespace
    if ending.comment:
        if not rest and isinstance(first, cst.SimpleStatementLine) and not first.trailing_whitespace.comment:
            first = first.with_changes(trailing_whitespace=ending)
        else:
            above.append(cst.EmptyLine(comment=ending.comment))
    return [first.with_changes(leading_lines=above), *rest]


class _Shifter(cst.CSTTransformer):
    def __init__(self, old: str, new: str) -> None:
        super().__init__()
        self._old, self._new = old, new

    def on_visit(self, node: cst.CSTNode) -> bool:
        return not isinstance(node, cst.FormattedString | cst.Name)

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if isinstance(updated_node, cst.ParenthesizedWhitespace) and updated_node.indent:
            return updated_node.with_changes(last_line=self._shifted(updated_node.last_line))
        if isinstance(updated_node, cst.EmptyLine) and updated_node.indent and updated_node.comment:
            return updated_node.with_changes(whitespace=self._shifted(updated_node.whitespace))
        return updated_node

    def _shifted(self, indent: cst.SimpleWhitespace) -> cst.SimpleWhitespace:
        return cst.SimpleWhitespace(self._new + indent.value.removeprefix(self._old))


def shifted(node: Any, old: str, new: str) -> Any:
    """With its continuation lines moved from one indentation to another."""
    if old == new:
        return node
    if isinstance(node, Items):
        return Items([shifted(each, old, new) for each in node.nodes])
    return node.visit(_Shifter(old, new))
