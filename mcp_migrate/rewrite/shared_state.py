"""Which modules have to use one and the same helper that holds state, and can import it."""

from __future__ import annotations

from pathlib import Path

from mcp_migrate.model.closure import closure
from mcp_migrate.model.connections import ImportGraph
from mcp_migrate.model.module import Module
from mcp_migrate.rewrite.spelling import is_script
from mcp_migrate.workspace.program import Program


def shares_state(program: Program, user: Module, home: Module) -> bool:
    """False if the user belongs to another program, from which the import would fail or start a stranger's script."""
    if user.is_test:
        return True
    package = program.imports.top_package(home)
    if package:
        return home.root == user.root or package in _places_loaded_by(program, [user])
    if _run_together(program.import_graph, user, home):
        return True
    # A script may load what lies below it by a computed name.
    is_plugin = not is_script(user) and home.path.parent in user.path.parents
    is_installed = program.imports.top_package(user) and program.project_of(user.tree).is_built
    return is_plugin and not is_installed


def imported_first(program: Program, groups: list[list[Module]]) -> list[list[Module]]:
    """So that a helper lands in a library, and not in the example that imports it."""
    if len(groups) < 2:
        return groups
    own = [{_place_of(program, user) for user in group} for group in groups]
    loaded = [_places_loaded_by(program, group) for group in groups]

    def groups_below(index: int) -> int:
        imported = (other for other in range(len(groups)) if own[other] & loaded[index])
        return sum(own[index].isdisjoint(loaded[other]) for other in imported)

    return [groups[index] for index in sorted(range(len(groups)), key=groups_below)]


def _run_together(graph: ImportGraph, first: Module, second: Module) -> bool:
    """Whether one imports the other, or something but a test imports both."""

    def importers(module: Module) -> list[Module]:
        return [user for user in graph.users.get(module, ()) if not user.is_test]

    return not set(closure([first], importers)).isdisjoint(closure([second], importers))


def _places_loaded_by(program: Program, users: list[Module]) -> set[Path]:
    loaded = closure(users, lambda module: program.import_graph.needs.get(module, ()))
    return {_place_of(program, module) for module in loaded}


def _place_of(program: Program, module: Module) -> Path:
    return program.imports.top_package(module) or module.path
