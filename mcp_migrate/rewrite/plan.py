"""Settling all that the edits of one file need to know of the project: names, imports and helpers."""

from __future__ import annotations

import ast
import re
from dataclasses import replace
from pathlib import Path

from mcp_migrate.edits import (
    AddDecorator,
    AddItem,
    InsertAfter,
    InsertBefore,
    MoveImport,
    NodeEdit,
    RemoveItem,
    Rename,
    Replace,
    ReplaceText,
)
from mcp_migrate.edits.code import MARKER, Helper, project_name
from mcp_migrate.model.module import Module, parent
from mcp_migrate.model.nodes import starts_at
from mcp_migrate.model.written_imports import Import
from mcp_migrate.rewrite.helpers import HelperPlan
from mcp_migrate.rewrite.imports import ImportPlan
from mcp_migrate.rewrite.job import Job
from mcp_migrate.rewrite.spelling import spelling
from mcp_migrate.rewrite.splice import Clash
from mcp_migrate.rewrite.style import Style
from mcp_migrate.rewrite.survival import Survival
from mcp_migrate.text.patterns import regex
from mcp_migrate.workspace.program import Program

KEYWORD = regex(r"\w+=(?!=)")


class Planner:
    def __init__(self, program: Program, module: Module, helpers: HelperPlan, edits: list[NodeEdit]) -> None:
        self._program, self._module, self._helpers = program, module, helpers
        self._imports = _import_plan(program, module, edits)
        self._edits = [edit for edit in edits if not isinstance(edit.node, ast.alias)]
        self._survival = Survival(module, self._edits)
        self._placeholders: dict[ast.AST, str] = {}

    def job(self, style: Style, text_edits: list[ReplaceText]) -> Job:
        edits = [self._spelt_out(edit) for edit in self._edits if self._survival.applies(edit)]
        _require_distinct_keywords(edits)
        return Job(
            module=self._module,
            style=style,
            edits=edits,
            import_edits=self._imports.edits(self._survival.keeps, self._helpers.renamed),
            text_edits=[(edit.span.start, edit.span.end, edit.text) for edit in text_edits],
            copies={placeholder: node for node, placeholder in self._placeholders.items()},
        )

    def _spelt_out(self, edit: NodeEdit) -> NodeEdit:
        if not isinstance(edit, Replace | AddItem | InsertBefore | InsertAfter | AddDecorator):
            return edit
        return replace(edit, code=MARKER.sub(lambda marker: self._name_for(marker, edit.node), edit.code))

    def _name_for(self, marker: re.Match[str], at: ast.AST) -> str:
        kind, payload = marker.groups()
        if kind == "i":
            return self._imports.name_for(Import(*payload.split(":")), at)
        if kind == "h":
            home, name = self._helpers.locate(self._module, Helper.decode(payload))
            return self._from_project(home.path, name, at)
        if kind == "p":
            name, path = project_name(payload)
            return self._from_project(path, name, at)
        node = self._survival.copies[marker[0]]
        return self._placeholders.setdefault(node, f"copied_{len(self._placeholders)}_")

    def _from_project(self, path: Path, name: str, at: ast.AST) -> str:
        if path == self._module.path:
            return name
        wanted = Import(spelling(self._program, self._module, path), name)
        return self._imports.name_for(wanted, at, beside=self._program.library.package)


def _require_distinct_keywords(edits: list[NodeEdit]) -> None:
    """A repeated one parses, and only fails when the file is compiled."""
    added = set()
    for edit in edits:
        keyword = KEYWORD.match(edit.code) if isinstance(edit, AddItem) else None
        if not keyword:
            continue
        if (edit.node, keyword[0]) in added:
            raise Clash(f"two edits add `{keyword[0]}` at line {starts_at(edit.node)[0]}")
        added.add((edit.node, keyword[0]))


def _import_plan(program: Program, module: Module, edits: list[NodeEdit]) -> ImportPlan:
    moves, removed = [], []
    for edit in edits:
        if not isinstance(edit.node, ast.alias):
            continue
        statement = parent(edit.node)
        if isinstance(edit, MoveImport) and isinstance(edit.module, Path):
            moves.append(replace(edit, module=spelling(program, module, edit.module)))
        elif isinstance(edit, MoveImport):
            moves.append(edit)
        elif isinstance(edit, RemoveItem) and edit.node not in removed:
            removed.append(edit.node)
        elif isinstance(edit, Rename) and isinstance(statement, ast.ImportFrom):
            moves.append(MoveImport(edit.node, "." * statement.level + (statement.module or ""), edit.new))
    return ImportPlan(program, module, moves, removed)
