"""Applying all the edits of one Python file."""

from __future__ import annotations

import ast
from functools import partial
from typing import Any

import libcst as cst

from mcp_migrate.edits import InsertAfter, InsertBefore, NodeEdit, Remove, RemoveItem, Replace, trailing_comment
from mcp_migrate.model.module import parent
from mcp_migrate.model.nodes import block_of
from mcp_migrate.rewrite import statements
from mcp_migrate.rewrite.brackets import bare
from mcp_migrate.rewrite.checking import require_untouched
from mcp_migrate.rewrite.counterparts import follow, route_to
from mcp_migrate.rewrite.expressions import ExpressionRewriter
from mcp_migrate.rewrite.fragments import Fragment, Items, Statements, shifted
from mcp_migrate.rewrite.job import PLACEHOLDER, Job
from mcp_migrate.rewrite.lists import Layout
from mcp_migrate.rewrite.pieces import PIECES, own_span, piece_of, whole_span
from mcp_migrate.rewrite.precedence import parenthesised
from mcp_migrate.rewrite.slices import Slice, ending_for
from mcp_migrate.rewrite.splice import Patch, Rank, Splicer, fixed


def rewritten(job: Job) -> str:
    rewriter = FileRewriter(job)
    text = rewriter.apply()
    require_untouched(job, rewriter.changed, rewriter.dropped, text)
    vars(rewriter).clear()  # Its parts call back into it, and the collector is off.
    return text


class FileRewriter:
    """libcst rewrites each statement that has an edit. The splicer puts whole statements back among the others."""

    def __init__(self, job: Job) -> None:
        self.job, self.module, self.style = job, job.module, job.style
        self.changed: set[ast.AST] = set()
        """The statements and clauses whose own text may differ."""
        self.dropped: set[ast.AST] = set()
        """Those that are replaced or removed, with all that is in them."""
        self._splicer = Splicer(job.module.file)
        self._reworded = Splicer(job.module.file)
        self._expressions = ExpressionRewriter(self._fragment, self._layout, job.copies)
        self._slices: dict[ast.AST, Slice] = {}

    def apply(self) -> str:
        text_patches = [fixed(start, end, text, Rank.TEXT) for start, end, text in self.job.text_edits]
        self._reworded.add(text_patches)
        self._splicer.add(text_patches)
        self._add(self.job.edits)
        self._add(self.job.import_edits, Rank.IMPORT)
        before, draft = self._reworded.whole(), self._splicer.whole()
        moved = {
            trailing_comment(edit.node)
            for edit in self.job.edits
            if isinstance(edit, RemoveItem) and edit.comment_moved
        }
        rescues = statements.rescued_comments(self.module, self.changed, self.dropped, before, draft)
        self._add([rescue for rescue in rescues if rescue.code not in moved], Rank.IMPORT)
        return self._splicer.whole()

    def _add(self, edits: list[NodeEdit], rank: Rank | None = None) -> None:
        patches = []
        needing_a_line: list[ast.AST] = []
        for edit in edits:
            if isinstance(edit, Replace | Remove) and isinstance(edit.node, PIECES):
                self.dropped.add(edit.node)
            if isinstance(edit, InsertBefore | InsertAfter):
                patch = statements.insertion(self.module, self.style, edit, self._statements)
                patches.append(patch if rank is None else patch._replace(rank=rank))
                needing_a_line.append(edit.node)
            elif isinstance(edit, Remove) and isinstance(edit.node, PIECES):
                patches.append(statements.removal(self.module, edit.node, _empties_block(edit.node, self.job)))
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
        """The code in the file's style, with the nodes that it copies."""
        hanging = self._hanging_indent(at) if indent is None else ""
        copies = {name: self._copy(self.job.copies[name], hanging) for name in PLACEHOLDER.findall(code)}
        return Fragment(self.style.adapt(code, hanging if indent is None else indent, at), copies)

    def _copy(self, node: ast.AST, hanging_indent: str) -> Any:
        _, start, end = whole_span(self.module, node) if isinstance(node, ast.stmt) else self.module.span(node)
        if isinstance(node, ast.stmt):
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


def _empties_block(statement: ast.AST, job: Job) -> bool:
    """Whether it is the last of a block from which all statements go, and into which none comes."""
    block = block_of(statement)
    if block[-1:] != [statement]:
        return False
    edits = [*job.edits, *job.import_edits]
    removed = {edit.node for edit in edits if isinstance(edit, Remove)}
    inserted = (edit for edit in edits if isinstance(edit, InsertBefore | InsertAfter) and edit.node in block)
    return removed.issuperset(block) and all(edit.code.startswith("#") for edit in inserted)
