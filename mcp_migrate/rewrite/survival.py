"""Which nodes and edits of a file reach the result. Code that is replaced takes its edits along, unless it is copied."""

from __future__ import annotations

import ast
from collections import defaultdict

from mcp_migrate.edits import InsertAfter, InsertBefore, NodeEdit, Remove, RemoveItem, Replace, code_of
from mcp_migrate.edits.code import COPY, copied_nodes, copy
from mcp_migrate.model.module import Module, parent


class Survival:
    def __init__(self, module: Module, edits: list[NodeEdit]) -> None:
        self._removed = {edit.node for edit in edits if isinstance(edit, Remove | RemoveItem)}
        self._replacements: dict[ast.AST, list[Replace]] = defaultdict(list)
        for edit in edits:
            if isinstance(edit, Replace):
                self._replacements[edit.node].append(edit)
        self.copies = copied_nodes(module, "".join(map(code_of, edits)))
        """By their marker."""
        self._copied: set[ast.AST] = set()
        while newly_copied := self._copied_by(edits) - self._copied:
            self._copied |= newly_copied

    def applies(self, edit: NodeEdit) -> bool:
        if isinstance(edit, InsertBefore | InsertAfter | Remove | RemoveItem):
            return self.keeps(parent(edit.node))
        if not isinstance(edit, Replace):
            return self.keeps(edit.node)
        overriding = [other for other in self._replacements[edit.node] if other.overrides and other != edit]
        return self._is_shown(edit.node) and all(map(_wraps, overriding))

    def keeps(self, node: ast.AST | None) -> bool:
        """Whether the node's own code is in the result, in its place or as a copy."""
        if node is None:
            return True
        return all(map(_wraps, self._replacements.get(node, ()))) and self._is_shown(node)

    def _is_shown(self, node: ast.AST) -> bool:
        """Whether the node or what replaces it is in the result."""
        return node in self._copied or (node not in self._removed and self.keeps(parent(node)))

    def _copied_by(self, edits: list[NodeEdit]) -> set[ast.AST]:
        found = set()
        for edit in edits:
            markers = COPY.findall(code_of(edit))
            if markers and self.applies(edit):
                found |= {self.copies[marker] for marker in markers}
        return found


def _wraps(edit: Replace) -> bool:
    return copy(edit.node) in edit.code
