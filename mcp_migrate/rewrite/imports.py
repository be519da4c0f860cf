"""The imports of one file: reuse what is there, add what is missing, move what moved, drop what we made unused."""

from __future__ import annotations

import ast
import string
import sys
from collections import defaultdict
from collections.abc import Callable

from mcp_migrate.edits import AddItem, MoveImport, NodeEdit, Remove, RemoveItem, Rename, Replace
from mcp_migrate.model.module import Module, bound_name, last_name, parent
from mcp_migrate.model.nodes import function_of, is_load, is_type_only, is_within, starts_at, statement_of
from mcp_migrate.model.occurrences import outside_uses
from mcp_migrate.model.scopes import bindings, scope_of, uses
from mcp_migrate.model.written_imports import Import, as_written
from mcp_migrate.rewrite.import_order import ImportOrder, is_sorted, name_order
from mcp_migrate.rewrite.import_statements import (
    Statement,
    anchor_for,
    import_run,
    is_demanded,
    leading_imports,
    runs_before,
    type_only_anchor,
)
from mcp_migrate.workspace.program import Program

ALIKE = {"typing", "collections.abc"}
"""A name that both have means the same."""
LONGEST_ACRONYM = 3


class ImportPlan:
    def __init__(self, program: Program, module: Module, moves: list[MoveImport], removed: list[ast.alias]) -> None:
        self.program, self.module = program, module
        self._final = {alias: as_written(alias) for alias in sorted(module.nodes(ast.alias), key=starts_at)}
        """What each existing import becomes. One that goes is left out."""
        self._final |= {move.node: _moved(move) for move in moves}
        for alias in removed:
            del self._final[alias]
        self._reused: set[ast.alias] = set()
        self._added: dict[Import, dict[ast.stmt | None, None]] = defaultdict(dict)
        """Each with the statements beside which it is wanted. None is the top of the file."""

    def name_for(self, wanted: Import, at: ast.AST, beside: str | None = None) -> str:
        """How to spell `wanted` at that place. `beside` names the package whose import a new one must stay with."""
        if existing := self._existing_name(wanted, at):
            return existing
        while self._is_taken(wanted, at):
            wanted = _under_another_name(wanted)
        self._added[wanted][self._anchor(wanted, at, beside)] = None
        return wanted.local

    def _existing_name(self, wanted: Import, at: ast.AST) -> str:
        export = self.program.library.export
        home = export(wanted.module, wanted.name)
        for alias, have in self._final.items():
            is_same = have.name == wanted.name and home and export(have.module, have.name) == home
            is_same = is_same or (have.name == wanted.name and {have.module, wanted.module} == ALIKE)
            if (is_same or have.dotted == wanted.dotted) and self._serves(alias, at):
                self._reused.add(alias)
                return have.local
        for alias, have in self._final.items():
            if wanted.name and have.dotted == wanted.module and "." not in have.local and self._serves(alias, at):
                self._reused.add(alias)
                return f"{have.local}.{wanted.name}"
        return ""

    def _serves(self, alias: ast.alias, at: ast.AST) -> bool:
        return runs_before(statement_of(alias), at) and alias in bindings(bound_name(alias), at)

    def _is_taken(self, wanted: Import, at: ast.AST) -> bool:
        if any(other.local == wanted.local and other != wanted for other in self._added):
            return True
        nearest = bindings(wanted.local, at)
        if any(map(self._stays_local, nearest)) and not self._is_imported_locally(wanted, at):
            return True
        visible = [*nearest, *bindings(wanted.local, self.module.tree)]
        return not all(self._gives_way(binding, wanted) for binding in visible)

    def _stays_local(self, binding: ast.AST) -> bool:
        """An import in a function hides the module's throughout that function, also before it has run."""
        return binding in self._final and function_of(binding) is not None

    def _is_imported_locally(self, wanted: Import, at: ast.AST) -> bool:
        anchor = self._anchor(wanted, at, None)
        return anchor is not None and function_of(anchor) is function_of(at)

    def _gives_way(self, binding: ast.AST, wanted: Import) -> bool:
        """Whether it is an import that goes, or one of the same thing."""
        if not isinstance(binding, ast.alias):
            return False
        have = self._final.get(binding)
        if not have or have.local != wanted.local or have.dotted == wanted.dotted:
            return True
        return (have.name, have.top) == (wanted.name, wanted.top) and is_type_only(binding)

    def _anchor(self, wanted: Import, at: ast.AST, beside: str | None) -> ast.stmt | None:
        if wanted.top in sys.stdlib_module_names:
            return anchor_for(self.module, wanted.top, at)
        library = self.program.library.package
        if own := anchor_for(self.module, beside or wanted.top, at):
            return own
        # A package that comes with the library is missing wherever that is.
        of_library = anchor_for(self.module, library, at)
        if of_library and is_demanded(of_library):
            return of_library
        of_earlier_major = anchor_for(self.module, wanted.top.rstrip(string.digits), at)
        return of_earlier_major or of_library or type_only_anchor(self.module, library, at)

    def edits(self, survives: Callable[[ast.AST], bool], renamed: set[ast.AST]) -> list[NodeEdit]:
        """Call once all other edits are rendered. `survives` tells what they left of the old code.

        `renamed` are the nodes, in any file, that will name something else.
        """
        self._drop_needless(survives, renamed)
        emptied = list(filter(self._is_emptied, self.module.nodes(ast.If)))
        if emptied:
            self._drop_needless(lambda node: survives(node) and not is_within(node, emptied), renamed)
        statements: list[Statement] = [*self.module.nodes(ast.Import), *self.module.nodes(ast.ImportFrom)]
        statements = [statement for statement in statements if parent(statement) not in emptied]
        homes: dict[ast.stmt, str | None] = {each: self._settle(each) for each in sorted(statements, key=starts_at)}
        joining: dict[ast.stmt, list[Import]] = defaultdict(list)
        by_run: dict[tuple[ast.stmt, ...], list[Import]] = defaultdict(list)
        for wanted, anchors in self._added.items():
            for anchor in anchors:
                run = import_run(anchor) if anchor else leading_imports(self.module)
                hosts = [statement for statement in run if wanted.name and homes[statement] == wanted.module]
                if hosts:
                    joining[hosts[0]].append(wanted)
                else:
                    by_run[tuple(run)].append(wanted)
        edits = [edit for each in statements for edit in self._edit_statement(each, homes[each], joining[each])]
        order = ImportOrder(self.program, self.module, homes)
        for neighbours, imports in by_run.items():
            edits += order.insertions(list(neighbours), imports)
        return [*edits, *map(Remove, emptied)]

    def _drop_needless(self, survives: Callable[[ast.AST], bool], renamed: set[ast.AST]) -> None:
        for alias in list(self._final):
            if self._became_unused(alias, survives, renamed) or self._became_duplicate(alias):
                del self._final[alias]

    def _is_emptied(self, block: ast.If) -> bool:
        """Whether it is an `if TYPE_CHECKING:` in which no import stays, and to which none comes."""
        if last_name(block.test) != "TYPE_CHECKING" or block.orelse or parent(block) is not self.module.tree:
            return False
        anchors = {anchor for places in self._added.values() for anchor in places}
        for statement in block.body:
            if not isinstance(statement, Statement) or statement in anchors:
                return False
            if any(alias in self._final for alias in statement.names):
                return False
        return True

    def _became_unused(self, alias: ast.alias, survives: Callable[[ast.AST], bool], renamed: set[ast.AST]) -> bool:
        name = bound_name(alias)
        if alias in self._reused or name not in self.module.names:
            return False
        if any(is_load(use) and survives(use) and alias in bindings(name, use) for use in self.module.names[name]):
            return False
        if not uses(name, alias):
            return False
        is_global = isinstance(scope_of(alias), ast.Module)
        return not is_global or renamed.issuperset(outside_uses(self.program, self.module, name))

    def _became_duplicate(self, alias: ast.alias) -> bool:
        have = self._final[alias]
        if have == as_written(alias):
            return False
        block = parent(statement_of(alias))
        twins = [other for other, its in self._final.items() if (its.local, its.name) == (have.local, have.name)]
        return any(other is not alias and parent(statement_of(other)) is block for other in twins)

    def _settle(self, statement: Statement) -> str | None:
        """The module that a `from` statement will name. Names that now live elsewhere get imported beside it."""
        remaining = [alias for alias in statement.names if alias in self._final]
        if not remaining or isinstance(statement, ast.Import) or statement.names[0].name == "*":
            return None
        modules = [self._final[alias].module for alias in remaining]
        written = as_written(remaining[0]).module
        home = written if written in modules else modules[0]
        for alias in remaining:
            if self._final[alias].module != home:
                self._added[self._final.pop(alias)][statement] = None
        return home

    def _edit_statement(self, statement: Statement, home: str | None, joining: list[Import]) -> list[NodeEdit]:
        staying = {alias: self._final[alias] for alias in statement.names if alias in self._final}
        if not staying:
            return [Remove(statement)]
        edits: list[NodeEdit] = []
        old_module, new_module = as_written(statement.names[0]).module, next(iter(staying.values())).module
        if isinstance(statement, ast.ImportFrom) and new_module != old_module:
            edits.append(Rename(statement, old_module, new_module))
        was_sorted = is_sorted([alias.name for alias in statement.names])
        if home and was_sorted and not is_sorted([have.name for have in staying.values()]):
            renamed = [alias for alias, have in staying.items() if have.name != alias.name]
            joining = [*joining, *map(staying.pop, renamed)]
        edits += [Replace(alias, have.item) for alias, have in staying.items() if have.item != as_written(alias).item]
        edits += [RemoveItem(alias) for alias in statement.names if alias not in staying]
        for wanted in sorted(set(joining) - set(staying.values()), key=lambda each: name_order(each.name)):
            later = [alias for alias, have in staying.items() if name_order(have.name) > name_order(wanted.name)]
            edits.append(AddItem(statement, wanted.item, before=later[0] if later else None))
        return edits


def _moved(move: MoveImport) -> Import:
    asname = move.node.asname or (move.node.name if move.keep_name else None)
    if asname == move.name and move.name != move.node.name:
        asname = None  # The project had given it its new name already.
    return Import(str(move.module), move.name, asname)


def _under_another_name(wanted: Import) -> Import:
    if not wanted.name:
        return wanted._replace(asname=f"{wanted.local}_")
    return wanted._replace(asname=_prefix_for(wanted) + wanted.local)


def _prefix_for(wanted: Import) -> str:
    if not wanted.local[0].isupper():
        return f"{wanted.top}_"
    if wanted.local.lower().startswith(wanted.top):
        return "Upstream"
    return wanted.top.upper() if len(wanted.top) <= LONGEST_ACRONYM else wanted.top.title().replace("_", "")
