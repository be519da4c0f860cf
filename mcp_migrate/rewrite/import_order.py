"""Where isort would put a new import. ruff has the last word, but only in files that it found sorted."""

from __future__ import annotations

import ast
import sys
from collections import defaultdict
from enum import IntEnum, auto
from typing import NamedTuple

from mcp_migrate.edits import InsertAfter, InsertBefore, NodeEdit
from mcp_migrate.model.model import Model
from mcp_migrate.model.module import Module
from mcp_migrate.model.written_imports import Import, as_written
from mcp_migrate.rewrite.import_statements import Statement


class Section(IntEnum):
    FUTURE = auto()
    STANDARD = auto()
    THIRD_PARTY = auto()
    OWN = auto()
    RELATIVE = auto()


class Position(NamedTuple):
    """Sorts as the statements do."""

    section: Section
    is_from: bool
    module: str

    def is_kin_of(self, other: Position) -> bool:
        return self.is_from == other.is_from and self.module.split(".")[0] == other.module.split(".")[0]


def name_order(name: str) -> tuple[int, str]:
    """Constants, classes, the rest."""
    if name.isupper() and len(name) > 1:
        return 0, name.lower()
    return 1 if name[0].isupper() else 2, name.lower()


def is_sorted(names: list[str]) -> bool:
    return names == sorted(names, key=name_order)


class ImportOrder:
    def __init__(self, model: Model, module: Module, homes: dict[ast.stmt, str | None]) -> None:
        """`homes` has the module that each `from` statement will name."""
        self._model, self._module, self._homes = model, module, homes

    def insertions(self, run: list[ast.stmt], imports: list[Import]) -> list[NodeEdit]:
        """New statements for these imports, among that run of existing ones."""
        sections: dict[Section, list[tuple[Position, str]]] = defaultdict(list)
        for position, line in sorted(self._lines(imports)):
            sections[position.section].append((position, line))
        edits: list[NodeEdit] = []
        for section, lines in sections.items():
            peers = [statement for statement in run if self._position_of(statement).section is section]
            if peers:
                edits += [self._among(peers, position, line) for position, line in lines]
            else:
                edits.append(self._new_section(run, section, "\n".join(line for _, line in lines)))
        return edits

    def _lines(self, imports: list[Import]) -> list[tuple[Position, str]]:
        statements: dict[tuple[str, bool], list[str]] = defaultdict(list)
        for wanted in sorted(set(imports), key=lambda each: name_order(each.local)):
            statements[wanted.module, bool(wanted.name)].append(wanted.item)
        lines = []
        for (module, is_from), items in statements.items():
            opening = f"from {module} import" if is_from else "import"
            lines.append((self._position(module, is_from), f"{opening} {', '.join(items)}"))
        return lines

    def _among(self, peers: list[ast.stmt], position: Position, line: str) -> NodeEdit:
        # In a file that is not sorted, imports of one package should still stand together.
        neighbours = [peer for peer in peers if self._position_of(peer).is_kin_of(position)] or peers
        earlier = [peer for peer in neighbours if self._position_of(peer) <= position]
        return InsertAfter(earlier[-1], line) if earlier else InsertBefore(neighbours[0], line)

    def _new_section(self, run: list[ast.stmt], section: Section, lines: str) -> NodeEdit:
        earlier = [statement for statement in run if self._position_of(statement).section < section]
        if earlier:
            return InsertAfter(earlier[-1], f"\n{lines}")
        if run:
            return InsertBefore(run[0], f"{lines}\n")
        first = self._module.tree.body[0]
        if ast.get_docstring(self._module.tree) is not None:
            return InsertAfter(first, f"\n{lines}")
        return InsertBefore(first, f"{lines}\n")

    def _position_of(self, statement: ast.stmt) -> Position:
        assert isinstance(statement, Statement)
        module = self._homes[statement] or as_written(statement.names[0]).module
        return self._position(module, isinstance(statement, ast.ImportFrom))

    def _position(self, module: str, is_from: bool) -> Position:
        return Position(self._section(module.partition(".")[0]), is_from, module.lower())

    def _section(self, top: str) -> Section:
        if not top:
            return Section.RELATIVE
        if top == "__future__":
            return Section.FUTURE
        if top in sys.stdlib_module_names:
            return Section.STANDARD
        is_own = top.startswith(f"_{self._model.library.package}_") or self._model.imports.top_level(self._module, top)
        return Section.OWN if is_own else Section.THIRD_PARTY
