"""The edits that make a reference to the SDK point at its v2 counterpart."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator

from mcp_migrate.api import (
    MARKER,
    TAKE_A_PATH,
    Edit,
    Finding,
    MoveImport,
    Origin,
    Package,
    Program,
    RemoveItem,
    Rename,
    Replace,
    Severity,
    Symbol,
    assigned_targets,
    bound_name,
    call_taking,
    declarations,
    imported,
    is_load,
    last_name,
    module_of,
    named_on,
    occurrences,
    onward,
    parent,
    remembered,
    spelt,
    union,
    uses,
    variables,
)

from .. import sdk
from ..sdk.destinations import Destination, destination, on_v2
from .patch_targets import is_patched_loosely
from .references import Reference, imports_module, references
from .shims import in_import_fallback

IMPORT_BY_NAME = ("import_module", "__import__", "wrapt", "resolve_name", "import_string", "pydoc")


@remembered
def _broken(program: Program) -> dict[str, list[tuple[Reference, Destination]]]:
    found: dict[str, list[tuple[Reference, Destination]]] = {}
    for reference in references(program):
        to = destination(reference.path)
        if not to:
            continue
        if to.rule in ("unknown-name", "old-1x-names") and in_import_fallback(reference.node):
            continue  # It is there for a release before 1.30, and does not run on later ones.
        # Code that finds no `request_ctx` takes it that there is no request, and so no caller to check.
        is_lookup = isinstance(reference.node, ast.Constant) and named_on(reference.node)
        fails_open = is_lookup and to.rule == "lowlevel-request-context"
        if not to.path and not fails_open and (_is_mere_text(reference) or _continues(program, reference)):
            continue
        found.setdefault(to.rule, []).append((reference, to))
    return found


def broken_references(program: Program, rule: str) -> list[Reference]:
    return [reference for reference, _ in _broken(program).get(rule, ())]


def _is_mere_text(reference: Reference) -> bool:
    """A dotted string that nothing imports, such as a file name or the name of a logger."""
    node, path = reference
    if not isinstance(node, ast.Constant):
        return False
    call, holder, module = call_taking(node), parent(node), module_of(node)
    taker = last_name(call.func) if call else ""
    if taker in TAKE_A_PATH or taker == "object":
        return taker in ("getLogger", "get", "pop", "at_level")
    if module.is_test or not module.has_word(*IMPORT_BY_NAME) or not sdk.exists(sdk.v1(), path):
        return True
    is_key = isinstance(holder, ast.Dict) and node in holder.keys
    return sdk.v1().is_module(path) and (is_key or isinstance(holder, ast.Compare))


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
            if edits is None:
                continue
            finding = Finding(node, f"`{path}` does not exist on v2.", f"Write `{shown}`.", edits)
            if _may_mean_v1(program, reference):
                finding.severity, finding.safe = Severity.WARNING, False
            yield finding
        elif isinstance(node, ast.alias) and program.library.is_module(path) and _all_uses_move(program, reference):
            whole_package = not node.asname and isinstance(parent(node), ast.Import)
            edit = MoveImport(node, sdk.PACKAGE, "") if whole_package else RemoveItem(node)
            yield Finding(node, f"`{path}` does not exist on v2.", "Import its names from their new modules.", [edit])
        else:
            yield Finding(node, f"`{path}` does not exist on v2.", to.advice)


def _may_mean_v1(program: Program, reference: Reference) -> bool:
    """In a project for v2, a constant that holds an old path and that nothing loads may be there to recognise it."""
    node = reference.node
    if not isinstance(node, ast.Constant) or program.project_of(node).origin is not Origin.V2:
        return False
    if not assigned_targets(node) or not _is_mere_text(reference):
        return False
    takers = filter(None, map(call_taking, onward(program, node)))
    return not any(last_name(call.func) in TAKE_A_PATH for call in takers)


def _all_uses_move(program: Program, module: Reference) -> bool:
    inside = (reference for reference in references(program) if module_of(reference.node) is module_of(module.node))
    taken = [destination(reference.path) for reference in inside if reference.path.startswith(f"{module.path}.")]
    return bool(taken) and not any(to and to.advice for to in taken)


def move(program: Program, reference: Reference, new_path: str) -> list[Edit] | None:
    """None if the place needs no edit of its own, because the module before its dot gets one."""
    node, path = reference
    old_module, _, old = path.rpartition(".")
    module, _, name = new_path.rpartition(".")
    if isinstance(node, ast.Constant) and not named_on(node):
        return [Rename(node, path, new_path)]
    if isinstance(node, ast.alias):
        if node.name == "*" or isinstance(parent(node), ast.Import):
            return [MoveImport(node, new_path, "*" if node.name == "*" else "")]
        if not module:
            return [MoveImport(node, name, "")]
        if new_path == "mcp.server.mcpserver.server.Context":
            module = "mcp.server.mcpserver"  # There it is only imported, which type checkers object to.
        return _move_import(program, node, module, name)
    if isinstance(node, ast.Attribute | ast.Constant) and module in (old_module, on_v2(old_module)):
        return [Rename(node, old, name)] if old != name else None
    if isinstance(node, ast.Constant):
        return []
    return [Replace(node, imported(module, name) if module else imported(name))]


def _move_import(program: Program, alias: ast.alias, module: str, name: str) -> list[Edit]:
    if alias.name == name or (alias.asname and alias.asname != alias.name):
        return [MoveImport(alias, module, name)]
    places = occurrences(program, alias.name, alias)
    imports = [place for place in places if isinstance(place, ast.alias) and program.definitions(place) == [place]]
    is_needed = _is_ever_foreign(program, imports) or is_patched_loosely(program, alias.name)
    if is_needed or _is_taken(program, places, module, name):
        return [MoveImport(alias, module, name, keep_name=True)]
    renamed = [place for place in places if place not in imports]
    renamed += declarations(alias.name, places)
    renamed += _computed_targets(program, alias.name, places)
    return [MoveImport(alias, module, name), *(Rename(place, alias.name, name) for place in renamed)]


def _is_ever_foreign(program: Program, imports: list[ast.alias]) -> bool:
    """Whether the variable is also imported from another package."""
    values = [value for alias in imports for value in program.values(alias)]
    return not all(isinstance(value, Symbol) and program.library.owns(value.path) for value in values)


def _is_taken(program: Program, places: list[ast.AST], module: str, name: str) -> bool:
    """Whether one of these files uses the new name for something else."""
    files = {module_of(place) for place in places if isinstance(place, ast.alias | ast.Name)}
    rivals = [binding for file in files for found in variables(file, name).values() for binding in found]
    return any(program.symbols(rival) != {sdk.v2().export(module, name)} for rival in rivals)


def _computed_targets(program: Program, name: str, places: list[ast.AST]) -> Iterator[ast.Constant]:
    """The ends of patch targets such as `f"{MODULE}.FastMCP"` that lead to one of these files, or may."""
    files = {module_of(place) for place in places if isinstance(place, ast.alias)}
    for text, prefixes in _target_ends(program, name):
        owners = [program.dotted(prefix, text) for prefix in prefixes]
        found = {program.imports.module(value.stem) for value in union(owners) if isinstance(value, Package)}
        if found & files or (not found and not imports_module(program, "fastmcp")):
            yield text


@remembered
def _target_ends(program: Program, name: str) -> list[tuple[ast.Constant, set[str]]]:
    """Each with the paths that are seen to stand before the name."""
    pattern = re.compile(rf"(?:%s|\{{\w*\}})?(?P<between>(?:\.\w+)*)\.{name}(?:\.\w+)*")
    found = []
    for module in program.mentioning(name):
        if not re.search(rf"""[}}s"'][\w.]*\.{name}[\w.]*["']""", module.file.text):
            continue
        for value, texts in module.strings.items():
            if end := pattern.fullmatch(value):
                for text in texts:
                    starts = _spelt_before(program, text)
                    found.append((text, {start + end["between"] for start in starts}))
    return found


def _spelt_before(program: Program, text: ast.Constant) -> set[str]:
    holder = parent(text)
    if isinstance(holder, ast.JoinedStr) and holder.values[1:] == [text]:
        return spelt(program.tracing_flow, holder.values[0])
    if isinstance(holder, ast.BinOp):
        return spelt(program.tracing_flow, holder.left if holder.right is text else holder.right)
    return set()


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
            continue
        if not isinstance(place, ast.Name | ast.Attribute) or not is_load(place):
            return []
        code = code_for if isinstance(code_for, str) else code_for(place)
        if code is None:
            return []
        edits += [Replace(place, code)] if isinstance(code, str) else code
    return edits


def adopt_helper(program: Program, reference: Reference, helper: str) -> list[Edit]:
    """Let a helper of the same name stand in, so that code which imports or patches it here keeps working."""
    node = reference.node
    if isinstance(node, ast.alias) and not node.asname and (local := uses(bound_name(node), node)):
        return [RemoveItem(node), *(Replace(use, helper) for use in local)]
    return replace_uses(program, reference, helper)
