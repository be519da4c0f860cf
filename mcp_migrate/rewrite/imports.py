"""The imports of one file: reuse what is there, add what is missing, move what moved, drop what we made unused."""

from __future__ import annotations

import ast
import string
import sys
from collections.abc import Callable
from typing import NamedTuple

from mcp_migrate.edits import (
    AddItem,
    InsertAfter,
    InsertBefore,
    MoveImport,
    NodeEdit,
    Remove,
    RemoveItem,
    Rename,
    Replace,
)
from mcp_migrate.model.module import Module, bound_name, parent
from mcp_migrate.model.nodes import block_of, function_of, is_type_only, is_within, starts_at, statement_of
from mcp_migrate.model.occurrences import outside_uses
from mcp_migrate.model.scopes import bindings, scope_of, uses
from mcp_migrate.workspace.program import Program

SHARED_MODULE = "_mcp_support"
Statement = ast.Import | ast.ImportFrom


class Import(NamedTuple):
    module: str
    name: str
    """Empty for `import module`."""
    asname: str | None = None

    @property
    def local(self) -> str:
        return self.asname or self.name or self.module

    @property
    def dotted(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module

    @property
    def item(self) -> str:
        return (self.name or self.module) + (f" as {self.asname}" if self.asname else "")

    @property
    def top(self) -> str:
        return self.module.partition(".")[0]


def as_written(alias: ast.alias) -> Import:
    statement = parent(alias)
    if isinstance(statement, ast.ImportFrom):
        return Import("." * statement.level + (statement.module or ""), alias.name, alias.asname)
    return Import(alias.name, "", alias.asname)


def runs_before(statement: ast.stmt, at: ast.AST) -> bool:
    """Whether the import has run, and is in scope, wherever `at` runs."""
    if is_type_only(statement) or not is_within(at, scope := scope_of(statement)):
        return False
    if isinstance(parent(statement), ast.If) and not is_within(at, block_of(statement)):
        return False
    return function_of(at) not in (None, scope) or starts_at(statement) <= starts_at(at)


def anchor_for(module: Module, top: str, at: ast.AST) -> ast.stmt | None:
    """The innermost import of that package which serves `at`. A package imported lazily or optionally stays so."""
    serving = [statement_of(each) for each in module.nodes(ast.alias) if as_written(each).top == top]
    serving = [each for each in serving if runs_before(each, at) and not isinstance(parent(each), ast.ExceptHandler)]
    on_top = [each for each in serving if isinstance(parent(each), ast.Module)]
    return min(on_top, key=starts_at) if on_top else max(serving, key=starts_at, default=None)


def import_run(statement: ast.stmt) -> list[ast.stmt]:
    """The statement with the imports that stand next to it."""
    block = block_of(statement)
    first = last = block.index(statement)
    while first and isinstance(block[first - 1], Statement):
        first -= 1
    while last + 1 < len(block) and isinstance(block[last + 1], Statement):
        last += 1
    return block[first : last + 1]


def name_order(name: str) -> tuple[int, str]:
    """As isort has it: constants, classes, the rest."""
    return (0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2), name.lower()


class ImportPlan:
    def __init__(self, program: Program, module: Module, moves: list[MoveImport], removed: list[ast.alias]) -> None:
        self.program, self.module = program, module
        self.final = {alias: as_written(alias) for alias in sorted(module.nodes(ast.alias), key=starts_at)}
        for move in moves:
            asname = move.node.asname or (move.node.name if move.keep_name else None)
            self.final[move.node] = Import(
                move.module, move.name, None if asname == move.name != move.node.name else asname
            )
        for alias in removed:
            del self.final[alias]
        self._reused: set[ast.alias] = set()
        self._added: dict[Import, list[ast.stmt | None]] = {}

    def name_for(self, wanted: Import, at: ast.AST, beside: str | None = None) -> str:
        """How to spell `wanted` at that place. `beside` names the package whose import a new one must stay with."""
        export = self.program.library.export
        home = export(wanted.module, wanted.name)
        usable = [(alias, have) for alias, have in self.final.items() if self._serves(alias, at)]
        for alias, have in usable:
            same = have.name == wanted.name and home and export(have.module, have.name) == home
            if same or have.dotted == wanted.dotted:
                self._reused.add(alias)
                return have.local
        for alias, have in usable:
            if wanted.name and have.dotted == wanted.module and "." not in have.local:
                self._reused.add(alias)
                return f"{have.local}.{wanted.name}"
        while self._is_taken(wanted, at):
            prefix = wanted.top.upper() if wanted.local[0].isupper() else f"{wanted.top}_"
            wanted = wanted._replace(asname=f"{prefix}{wanted.local}" if wanted.name else f"{wanted.local}_")
        self._add(
            wanted,
            anchor_for(self.module, beside or wanted.top, at)
            or anchor_for(self.module, wanted.top.rstrip(string.digits), at)  # Its earlier major.
            or anchor_for(self.module, self.program.library.package, at),
            wanted.top,
        )
        return wanted.local

    def _serves(self, alias: ast.alias, at: ast.AST) -> bool:
        return runs_before(statement_of(alias), at) and alias in bindings(bound_name(alias), at)

    def _is_taken(self, wanted: Import, at: ast.AST) -> bool:
        def same_thing(binding: ast.AST) -> bool:
            have = self.final.get(binding) if isinstance(binding, ast.alias) else None
            gone = isinstance(binding, ast.alias) and (not have or have.local != wanted.local)
            return gone or bool(
                have
                and (
                    have.dotted == wanted.dotted
                    or ((have.name, have.top) == (wanted.name, wanted.top) and is_type_only(binding))
                )
            )

        visible = [*bindings(wanted.local, at), *bindings(wanted.local, self.module.tree)]
        rivals = [each for each in self._added if each.local == wanted.local and each != wanted]
        return bool(rivals) or not all(map(same_thing, visible))

    def _add(self, wanted: Import, anchor: ast.stmt | None, top: str) -> None:
        anchors = self._added.setdefault(wanted, [])
        if top in sys.stdlib_module_names and not (anchor and as_written(anchor.names[0]).top == top):  # type: ignore[attr-defined]
            anchor = None
        if anchor not in anchors:
            anchors.append(anchor)

    def edits(self, survives: Callable[[ast.AST], bool], renamed: set[ast.AST]) -> list[NodeEdit]:
        """Call once all other edits are rendered; `survives` tells what they left of the old code.

        `renamed` are the nodes, in any file, that will name something else.
        """
        for alias in [each for each in self.final if self._became_unused(each, survives, renamed)]:
            del self.final[alias]
        self._drop_duplicates()
        statements: list[Statement] = [*self.module.nodes(ast.Import), *self.module.nodes(ast.ImportFrom)]
        homes: dict[ast.stmt, str | None] = {each: self._home_of(each) for each in sorted(statements, key=starts_at)}
        joining: dict[ast.stmt, list[Import]] = {each: [] for each in statements}
        new: dict[tuple[ast.stmt | None, str, bool], list[Import]] = {}
        for wanted, anchors in self._added.items():
            for anchor in anchors:
                run = import_run(anchor) if anchor else self._leading_imports()
                host = next((each for each in run if wanted.name and homes.get(each) == wanted.module), None)
                (
                    joining[host] if host else new.setdefault((anchor and run[0], wanted.module, bool(wanted.name)), [])
                ).append(wanted)
        edits = [edit for each in statements for edit in self._edit_statement(each, homes[each], joining[each])]
        return edits + self._insertions(new, homes)

    def _became_unused(self, alias: ast.alias, survives: Callable[[ast.AST], bool], renamed: set[ast.AST]) -> bool:
        name = bound_name(alias)
        if alias in self._reused or name not in self.module.names:
            return False

        if any(
            survives(each) and alias in bindings(name, each)
            for each in self.module.names[name]
            if isinstance(each.ctx, ast.Load)
        ):
            return False
        exported = isinstance(scope_of(alias), ast.Module) and not renamed.issuperset(
            outside_uses(self.program, self.module, name)
        )
        return bool(uses(name, alias)) and not exported

    def _drop_duplicates(self) -> None:
        for alias, have in list(self.final.items()):
            twins = (each for each, other in self.final.items() if other.local == have.local and each is not alias)
            if have != as_written(alias) and any(
                parent(statement_of(each)) is parent(statement_of(alias)) and self.final[each].name == have.name
                for each in twins
            ):
                del self.final[alias]

    def _home_of(self, statement: Statement) -> str | None:
        """The module that a `from` statement will name. Names that now live elsewhere get imported beside it."""
        remaining = [alias for alias in statement.names if alias in self.final]
        if not remaining or isinstance(statement, ast.Import) or statement.names[0].name == "*":
            return None
        modules = [self.final[alias].module for alias in remaining]
        home = was if (was := as_written(remaining[0]).module) in modules else modules[0]
        for alias in remaining:
            if self.final[alias].module != home:
                self._add(self.final.pop(alias), statement, "")
        return home

    def _edit_statement(self, statement: Statement, home: str | None, joining: list[Import]) -> list[NodeEdit]:
        staying = {alias: self.final[alias] for alias in statement.names if alias in self.final}
        if not staying:
            return [Remove(statement)]
        edits: list[NodeEdit] = []
        first, written = next(iter(staying.values())), as_written(statement.names[0])
        if isinstance(statement, ast.ImportFrom) and first.module != written.module:
            edits.append(Rename(statement, written.module, first.module))
        if _is_sorted([alias.name for alias in statement.names]) and not _is_sorted(
            [i.name or i.module for i in staying.values()]
        ):
            renamed = [alias for alias, have in staying.items() if have.name != alias.name]
            joining = [*joining, *(staying.pop(alias) for alias in renamed if home)]
        edits += [Replace(alias, have.item) for alias, have in staying.items() if have.item != as_written(alias).item]
        edits += [RemoveItem(alias) for alias in statement.names if alias not in staying]
        for wanted in sorted(set(joining) - set(staying.values()), key=lambda each: name_order(each.name)):
            later = (alias for alias, have in staying.items() if name_order(have.name) > name_order(wanted.name))
            edits.append(AddItem(statement, wanted.item, before=next(later, None)))
        return edits

    def _leading_imports(self) -> list[ast.stmt]:
        body = self.module.tree.body[int(ast.get_docstring(self.module.tree) is not None) :]
        return import_run(body[0]) if body and isinstance(body[0], Statement) else []

    def _section(self, module: str) -> int:
        top = module.partition(".")[0]
        own = not top or self.program.imports.top_level(self.module, top) or top == SHARED_MODULE
        return 0 if top == "__future__" else 1 if top in sys.stdlib_module_names else 4 if not top else 3 if own else 2

    def _insertions(
        self, new: dict[tuple[ast.stmt | None, str, bool], list[Import]], homes: dict[ast.stmt, str | None]
    ) -> list[NodeEdit]:
        """Each new statement goes where isort would put it among its neighbours."""

        def place(module: str, is_from: bool) -> tuple[int, bool, str]:
            return self._section(module), is_from, module.lower()

        def place_of(statement: ast.stmt) -> tuple[int, bool, str]:
            assert isinstance(statement, Statement)
            return place(
                homes[statement] or as_written(statement.names[0]).module, isinstance(statement, ast.ImportFrom)
            )

        leading = self._leading_imports()
        sections: dict[tuple[ast.stmt | None, int], list[tuple[tuple[int, bool, str], str]]] = {}
        for (first, module, is_from), wanted in new.items():
            names = ", ".join(each.item for each in sorted(set(wanted), key=lambda each: name_order(each.local)))
            key = place(module, is_from)
            line = f"from {module} import {names}" if is_from else f"import {names}"
            sections.setdefault((first or (leading[0] if leading else None), key[0]), []).append((key, line))
        edits: list[NodeEdit] = []
        for (first, section), lines in sorted(sections.items(), key=lambda each: each[0][1]):
            run = import_run(first) if first else []
            peers = [each for each in run if place_of(each)[0] == section]
            for key, line in sorted(set(lines)) if peers else ():
                # In a file that is not sorted, imports of one package should still stand together.
                kin = [
                    each
                    for each in peers
                    if place_of(each)[1] == key[1] and place_of(each)[2].split(".")[0] == key[2].split(".")[0]
                ]
                earlier = [each for each in kin or peers if place_of(each) <= key]
                edits.append(InsertAfter(earlier[-1], line) if earlier else InsertBefore((kin or peers)[0], line))
            if not peers:
                edits.append(
                    self._new_section(
                        run,
                        [e for e in run if place_of(e)[0] < section],
                        "\n".join(line for _, line in sorted(set(lines))),
                    )
                )
        return edits

    def _new_section(self, run: list[ast.stmt], earlier: list[ast.stmt], lines: str) -> NodeEdit:
        body = self.module.tree.body
        if earlier or (not run and ast.get_docstring(self.module.tree) is not None):
            return InsertAfter(earlier[-1] if earlier else body[0], f"\n{lines}")
        return InsertBefore(run[0] if run else body[0], f"{lines}\n")


def _is_sorted(names: list[str]) -> bool:
    return names == sorted(names, key=name_order)
