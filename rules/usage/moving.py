"""The edits that make a reference to the SDK point at its v2 counterpart."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

from mcp_migrate.api import (
    MARKER,
    TAKE_A_PATH,
    Edit,
    Finding,
    MoveImport,
    Program,
    RemoveItem,
    Rename,
    Replace,
    Symbol,
    bound_name,
    call_taking,
    declarations,
    imported,
    is_load,
    last_name,
    module_of,
    named_on,
    occurrences,
    parent,
    remembered,
    uses,
    variables,
)

from .. import sdk
from ..sdk.destinations import Destination, destination, on_v2
from .references import Reference, references
from .shims import in_import_fallback


@remembered
def _broken(program: Program) -> dict[str, list[tuple[Reference, Destination]]]:
    found: dict[str, list[tuple[Reference, Destination]]] = {}
    for reference in references(program):
        to = destination(reference.path)
        if to and to.rule in ("unknown-name", "old-1x-names") and in_import_fallback(reference.node):
            continue  # It is there for a release before 1.30, and does not run on later ones.
        if to and (to.path or not (_is_mere_text(reference.node) or _continues(program, reference))):
            found.setdefault(to.rule, []).append((reference, to))
    return found


def broken_references(program: Program, rule: str) -> list[Reference]:
    return [reference for reference, _ in _broken(program).get(rule, ())]


def _is_mere_text(node: ast.AST) -> bool:
    """A dotted string that nothing imports, such as a file name or the name of a logger."""
    call = call_taking(node)
    return isinstance(node, ast.Constant) and not (
        call and last_name(call.func) in (TAKE_A_PATH | {"object"}) - {"getLogger", "get", "pop", "at_level"}
    )


def _continues(program: Program, reference: Reference) -> bool:
    """A module that is gone, in the middle of a longer chain: what is taken from it gets the finding."""
    return (
        isinstance(reference.node, ast.Attribute)
        and isinstance(parent(reference.node), ast.Attribute)
        and program.library.is_module(reference.path)
    )


def findings(program: Program, rule: str) -> Iterator[Finding]:
    for reference, to in _broken(program).get(rule, ()):
        node, path = reference
        if to.path or to.code:
            shown = to.path or MARKER.sub(lambda marker: marker[2].rpartition(":")[2], to.code)
            edits = move(program, reference, to.path) if to.path else replace_uses(program, reference, to.code)
            if edits is not None:
                yield Finding(node, f"`{path}` does not exist on v2.", f"Write `{shown}`.", edits)
        elif isinstance(node, ast.alias) and program.library.is_module(path) and _all_uses_move(program, reference):
            whole_package = not node.asname and isinstance(parent(node), ast.Import)
            edit = MoveImport(node, sdk.PACKAGE, "") if whole_package else RemoveItem(node)
            yield Finding(node, f"`{path}` does not exist on v2.", "Import its names from their new modules.", [edit])
        else:
            yield Finding(node, f"`{path}` does not exist on v2.", to.advice)


def _all_uses_move(program: Program, module: Reference) -> bool:
    inside = (each for each in references(program) if module_of(each.node) is module_of(module.node))
    taken = [destination(each.path) for each in inside if each.path.startswith(f"{module.path}.")]
    return bool(taken) and not any(to and to.advice for to in taken)


def move(program: Program, reference: Reference, new_path: str) -> list[Edit] | None:
    """None if the place needs no edit of its own, because the module before its dot gets one."""
    node, path = reference
    (old_module, _, old), (module, _, name) = path.rpartition("."), new_path.rpartition(".")
    if isinstance(node, ast.Constant) and not named_on(node):
        return [Rename(node, path, new_path)]
    if isinstance(node, ast.alias):
        if node.name == "*" or isinstance(parent(node), ast.Import):
            return [MoveImport(node, new_path, "*" if node.name == "*" else "")]
        if not module:
            return [MoveImport(node, name, "")]
        return _move_import(program, node, module, name)
    if isinstance(node, ast.Attribute | ast.Constant) and module in (old_module, on_v2(old_module)):
        return [Rename(node, old, name)] if old != name else None
    return (
        [] if isinstance(node, ast.Constant) else [Replace(node, imported(module, name) if module else imported(name))]
    )


def _move_import(program: Program, alias: ast.alias, module: str, name: str) -> list[Edit]:
    if alias.name == name or (alias.asname and alias.asname != alias.name):
        return [MoveImport(alias, module, name)]
    places = occurrences(program, alias.name, alias)
    outside_imports = [each for each in places if isinstance(each, ast.alias) and program.definitions(each) == [each]]
    foreign = any(
        not isinstance(v, Symbol) or not program.library.owns(v.path)
        for each in outside_imports
        for v in program.values(each)
    )
    files = {module_of(each) for each in places if isinstance(each, ast.alias | ast.Name)}
    rivals = (binding for file in files for found in variables(file, name).values() for binding in found)
    taken = any(program.symbols(each) != {sdk.v2().export(module, name)} for each in rivals)
    if foreign or taken:
        return [MoveImport(alias, module, name, keep_name=True)]
    return [
        MoveImport(alias, module, name),
        *(Rename(each, alias.name, name) for each in places if each not in outside_imports),
        *(Rename(each, alias.name, name) for each in declarations(alias.name, places)),
    ]


def uses_through(program: Program, reference: Reference) -> list[ast.AST]:
    """The places that get the name from this reference: itself, or for an import all that use or pass on the import."""
    node = reference.node
    return occurrences(program, bound_name(node), node) if isinstance(node, ast.alias) else [node]


def replace_uses(
    program: Program, reference: Reference, code_for: str | Callable[[ast.expr], str | list[Edit] | None]
) -> list[Edit]:
    """Drop the import, and rewrite each use to the code, or with the edits, that `code_for` gives. None there means no fix."""
    edits: list[Edit] = []
    for place in uses_through(program, reference):
        if isinstance(place, ast.alias):
            edits.append(RemoveItem(place))
        elif (
            isinstance(place, ast.Name | ast.Attribute)
            and is_load(place)
            and (code := code_for if isinstance(code_for, str) else code_for(place)) is not None
        ):
            edits += [Replace(place, code)] if isinstance(code, str) else code
        else:
            return []
    return edits


def adopt_helper(program: Program, reference: Reference, helper: str) -> list[Edit]:
    """Let a helper of the same name stand in, so that code which imports or patches it here keeps working."""
    node = reference.node
    local = uses(bound_name(node), node) if isinstance(node, ast.alias) and not node.asname else []
    return (
        [RemoveItem(node), *(Replace(each, helper) for each in local)]
        if local
        else replace_uses(program, reference, helper)
    )
