"""Applying all the edits of one Python file."""

from __future__ import annotations

import ast
import re
from functools import partial
from pathlib import Path
from typing import Any

import libcst as cst

from mcp_migrate.edits import InsertAfter, InsertBefore, MoveImport, NodeEdit, Remove, RemoveItem, Rename, Replace
from mcp_migrate.edits.code import MARKER, Helper, copied_node
from mcp_migrate.model.module import Module, ancestors, parent
from mcp_migrate.model.nodes import block_of
from mcp_migrate.rewrite import statements
from mcp_migrate.rewrite.brackets import bare
from mcp_migrate.rewrite.counterparts import follow, route_to
from mcp_migrate.rewrite.expressions import ExpressionRewriter
from mcp_migrate.rewrite.fragments import Fragment, Items, Statements, shifted
from mcp_migrate.rewrite.helpers import HelperPlan
from mcp_migrate.rewrite.import_statements import Import
from mcp_migrate.rewrite.imports import ImportPlan
from mcp_migrate.rewrite.lists import Layout
from mcp_migrate.rewrite.own_imports import spelling
from mcp_migrate.rewrite.precedence import parenthesised
from mcp_migrate.rewrite.slices import PIECES, Slice, ending_for, own_span, piece_of, whole_span
from mcp_migrate.rewrite.splice import Patch, Rank, Splicer
from mcp_migrate.rewrite.style import Style
from mcp_migrate.workspace.program import Program


class FileRewriter:
    """libcst rewrites each statement that has an edit. The splicer puts whole statements back among the others."""

    def __init__(self, program: Program, module: Module, helpers: HelperPlan, style: Style) -> None:
        self.program, self.module, self.helpers, self.style = program, module, helpers, style
        self.edited: list[ast.AST] = []
        self.changed: set[ast.AST] = set()
        """The statements and clauses whose own text may differ."""
        self.dropped: set[ast.AST] = set()
        """The nodes that are replaced or removed, with all that is in them."""
        self._splicer = Splicer(module.file)
        self._reworded = Splicer(module.file)
        self._expressions = ExpressionRewriter(self._fragment, self._layout)
        self._slices: dict[ast.AST, Slice] = {}

    def apply(self, edits: list[NodeEdit], text_patches: list[Patch]) -> str:
        """`text_patches` change comments and the inside of strings."""
        self.imports = self._import_plan(edits)
        self._reworded.add(text_patches)
        self._splicer.add(text_patches)
        body = [edit for edit in edits if not isinstance(edit.node, ast.alias)]
        self._add(body, body)
        # Only the rendering tells which imports are needed.
        self._splicer.whole()
        header = self.imports.edits(self._survives, self.helpers.renamed)
        self._add(header, [*body, *header], rank=Rank.IMPORT)
        before, draft = self._reworded.whole(), self._splicer.whole()
        rescued = statements.rescued_comments(self.module, self.changed, self.dropped, before, draft)
        self._add([*rescued], [], rank=Rank.IMPORT)
        return self._splicer.whole()

    def _import_plan(self, edits: list[NodeEdit]) -> ImportPlan:
        moves, removed = [], []
        for edit in edits:
            statement = parent(edit.node)
            if isinstance(edit, MoveImport):
                moves.append(edit)
            elif isinstance(edit, RemoveItem) and isinstance(edit.node, ast.alias):
                removed.append(edit.node)
            elif (
                isinstance(edit, Rename) and isinstance(edit.node, ast.alias) and isinstance(statement, ast.ImportFrom)
            ):
                moves.append(MoveImport(edit.node, "." * statement.level + (statement.module or ""), edit.new))
        return ImportPlan(self.program, self.module, moves, removed)

    def _survives(self, node: ast.AST) -> bool:
        for each in (node, *ancestors(node)):
            if each in self._expressions.rebuilt:
                return True
            if each in self.dropped:
                return False
        return True

    def _add(self, edits: list[NodeEdit], everything: list[NodeEdit], rank: Rank | None = None) -> None:
        patches = []
        needing_a_line: list[ast.AST] = []
        for edit in edits:
            self.edited.append(edit.node)
            if isinstance(edit, Replace | Remove | RemoveItem):
                self.dropped.add(edit.node)
            if isinstance(edit, InsertBefore | InsertAfter):
                patch = statements.insertion(self.module, self.style, edit, self._statements)
                patches.append(patch if rank is None else patch._replace(rank=rank))
                needing_a_line.append(edit.node)
            elif isinstance(edit, Remove) and isinstance(edit.node, PIECES):
                patches.append(statements.removal(self.module, edit.node, _empties_block(edit.node, everything)))
                needing_a_line.append(edit.node)
            elif isinstance(edit, Replace) and isinstance(edit.node, PIECES):
                _, start, end = whole_span(self.module, edit.node)
                make = partial(self._statements, edit.code, edit.node)
                patches.append(Patch(start, end, make, Rank.OVERRIDE if edit.overrides else Rank.REPLACE))
                if "\n" in edit.code:
                    needing_a_line.append(edit.node)
            elif (piece := self._expressions.add(edit)) not in self.changed:
                self.changed.add(piece)
                _, start, end = own_span(self.module, piece)
                patches.append(Patch(start, end, partial(self._rewritten, piece), Rank.REWRITE))
        self._splicer.add([*patches, *statements.separation(self.module, self.style, needing_a_line)])

    def _indent(self, piece: ast.AST) -> str:
        return statements.indent_of(self.module, self.style, piece)

    def _slice(self, piece: ast.AST) -> Slice:
        if piece not in self._slices:
            _, start, end = own_span(self.module, piece)
            indent, newline = self._indent(piece), self.style.newline
            ending = ending_for(piece, indent, newline)
            self._slices[piece] = Slice(self._reworded.render(start, end), indent, newline, piece, ending)
        return self._slices[piece]

    def _rewritten(self, piece: ast.AST) -> str:
        parsed = self._slice(piece)
        return parsed.code_with(self._expressions.rewritten(piece, parsed.node))

    def _statements(self, code: str, at: ast.AST) -> str:
        """New statements, to stand where `at` does. Their first line is not indented."""
        indent = self._indent(at)
        fragment = self._fragment(code, at, indent)
        if all(line.lstrip().startswith("#") for line in fragment.code.splitlines()):
            return fragment.code
        is_clause = isinstance(at, ast.ExceptHandler | ast.match_case) or fragment.code.startswith("elif ")
        parsed = Slice(fragment.code, indent, self.style.newline, at if is_clause else None)
        return parsed.code_of(fragment.filled(parsed.module))

    def _fragment(self, code: str, at: ast.AST, indent: str | None = None) -> Fragment:
        """The code in the file's style, with its names spelt as they can be at that place."""
        copies: dict[str, Any] = {}
        hanging = self._hanging_indent(at) if indent is None else ""

        def resolve(marker: re.Match[str]) -> str:
            kind, payload = marker.groups()
            if kind == "i":
                return self.imports.name_for(Import(*payload.split(":")), at)
            if kind == "h":
                home, name = self.helpers.locate(self.module, Helper.decode(payload))
                return self._from_project(home.path, name, at)
            if kind == "p":
                name, path = payload.split(":")
                return self._from_project(Path(bytes.fromhex(path).decode()), name, at)
            placeholder = f"copied_{len(copies)}_"
            copies[placeholder] = self._copy(copied_node(self.module, payload), hanging)
            return placeholder

        adapted = self.style.adapt(code, hanging if indent is None else indent, at)
        return Fragment(MARKER.sub(resolve, adapted), copies)

    def _from_project(self, path: Path, name: str, at: ast.AST) -> str:
        if path == self.module.path:
            return name
        wanted = Import(spelling(self.program, self.module, path), name)
        return self.imports.name_for(wanted, at, beside=self.program.library.package)

    def _copy(self, node: ast.AST, hanging_indent: str) -> Any:
        _, start, end = whole_span(self.module, node) if isinstance(node, ast.stmt) else self.module.span(node)
        if isinstance(node, ast.stmt):
            self._expressions.rebuilt.add(node)
            code = self._splicer.render(start, end)
            return Statements(Slice(code, self._indent(node), self.style.newline).statements)
        copy = self._expressions.rewritten(node, self._counterpart(node))
        spans_lines = self.module.file.line_end(start) < end
        if isinstance(copy, cst.Arg | cst.StarredElement):
            copy = Items([bare(copy)])
        elif isinstance(copy, cst.Tuple | cst.GeneratorExp | cst.NamedExpr | cst.Yield):
            copy = parenthesised(copy)
            copy = copy.with_changes(lpar=copy.lpar[-1:], rpar=copy.rpar[:1])
        elif isinstance(copy, cst.BaseExpression) and (self._expressions.is_being_replaced(node) or not spans_lines):
            copy = copy.with_changes(lpar=(), rpar=())
        return shifted(copy, self._hanging_indent(node), hanging_indent) if spans_lines else copy

    def _counterpart(self, node: ast.AST) -> Any:
        if isinstance(node, PIECES):
            return self._slice(node).node
        holder = parent(node)
        assert holder
        outer = self._counterpart(holder)
        return follow(outer, route_to(node, holder, outer))

    def _hanging_indent(self, node: ast.AST) -> str:
        """How much deeper than its statement the node's line is indented."""
        if isinstance(node, PIECES) or not hasattr(node, "lineno"):
            return ""
        return self.module.file.indent_at(self.module.span(node).start).removeprefix(self._indent(piece_of(node)))

    def _layout(self, node: ast.AST) -> Layout:
        return Layout(self._hanging_indent(node), self.style.step)


def _empties_block(statement: ast.AST, edits: list[NodeEdit]) -> bool:
    """Whether it is the last of a block from which all statements go, and into which none comes."""
    block = block_of(statement)
    if block[-1:] != [statement]:
        return False
    removed = {edit.node for edit in edits if isinstance(edit, Remove)}
    inserted = (edit for edit in edits if isinstance(edit, InsertBefore | InsertAfter) and edit.node in block)
    return removed.issuperset(block) and all(edit.code.startswith("#") for edit in inserted)
