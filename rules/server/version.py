"""The version that a server reports, taken from what its project declares."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path

from mcp_migrate.api import (
    AddItem,
    Edit,
    Module,
    Program,
    Project,
    TomlManifest,
    bindings,
    canonical,
    function_of,
    imported,
    is_type_only,
    keyword,
    last_name,
    literal,
    module_of,
    parent,
    positionals,
    scope_of,
    starts_at,
    statement_of,
    string_of,
)

from .. import sdk
from ..usage.arguments import add_keyword
from ..usage.constructors import constructor_calls, is_upward
from ..usage.mappings import unpacked_keywords
from ..usage.servers import servers
from .http_doubles import ANYTHING, class_doubles, expectation_on

DUNDER = "__version__"
INNER = ("_mcp_server", "_lowlevel_server")


def unversioned(program: Program) -> list[ast.Call]:
    """The constructor calls, of either class, that should be given a version."""
    groups = [server.constructions for server in servers(program)]
    if not any(not module_of(call).is_test for call in program.calls_to(sdk.INITIALIZATION_OPTIONS)):
        lowlevel = constructor_calls(program, sdk.LOWLEVEL)
        direct = program.calls_to(sdk.LOWLEVEL)
        groups += [[call] for call in direct if len(positionals(call)) < 2]
        inherited = [call for call in lowlevel if call not in direct]
        if all(len(positionals(call)) < 2 for call in inherited):
            groups.append(inherited)
    if not any(groups) or _is_assigned(program):
        return []
    return [call for calls in groups for call in _lacking(program, calls) if not module_of(call).is_test]


def _lacking(program: Program, calls: list[ast.Call]) -> list[ast.Call]:
    """Of one class's constructions: its own call of the base, or its callers where that only passes theirs on."""
    for call in calls:
        if keyword(call, "version") or unpacked_keywords(program, call).keys() & {"version", None}:
            return []
    upward = [call for call in calls if is_upward(call)]
    if upward:
        return upward
    return [call for call in calls if not any(isinstance(given, ast.Starred) for given in call.args)]


def _is_assigned(program: Program) -> bool:
    """As in `mcp._mcp_server.version = ...`."""
    stores = [store for store in program.stores("version") if not module_of(store).is_test]
    return any(program.is_instance(store.value, sdk.LOWLEVEL) or last_name(store.value) in INNER for store in stores)


def passing_version(program: Program, call: ast.Call, version: str) -> list[Edit]:
    """With the tests that assert on the constructor's arguments."""
    edits: list[Edit] = [add_keyword(call, f"version={version}")]
    for expectation in filter(None, map(expectation_on, class_doubles(program, call))):
        if not keyword(expectation, "version"):
            edits.append(AddItem(expectation, f"version={ANYTHING}"))
    return edits


def version_at(program: Program, call: ast.Call) -> str | None:
    """Code for the project's version. None if it declares none that can be had here."""
    if _has_own(program, call):
        return DUNDER
    if bindings(DUNDER, call):
        return _declared(program, program.project_of(call))
    for package, spelling in _packages_around(program, module_of(call)):
        if _is_bound_first(program, package):
            return imported(spelling, DUNDER)
    return _declared(program, program.project_of(call))


def _has_own(program: Program, call: ast.Call) -> bool:
    """Whether the module has bound the project's `__version__` by the time of the call."""
    found = bindings(DUNDER, call)
    if not found or any(map(is_type_only, found)) or not _is_always_bound(found, module_of(call)):
        return False
    is_foreign = all(isinstance(origin, ast.alias) for binding in found for origin in program.definitions(binding))
    return not is_foreign and all(starts_at(binding) < starts_at(call) for binding in found)


def _is_always_bound(found: list[ast.AST], module: Module) -> bool:
    """At the top level, or in both parts of a `try`."""
    if any(scope_of(binding) is not module.tree for binding in found):
        return False
    if any(statement_of(binding) in module.tree.body for binding in found):
        return True
    holders = {type(parent(statement_of(binding))) for binding in found}
    return {ast.Try, ast.ExceptHandler} <= holders


def _packages_around(program: Program, module: Module) -> Iterator[tuple[Module, str]]:
    """Nearest first, each as the module would import it."""
    imports = program.imports
    for depth, folder in enumerate(module.path.parents, 1):
        package = imports.module(str(folder)) if imports.is_package(str(folder)) else None
        if not package:
            return
        spelling = _spelling(program, module, folder, depth)
        if spelling and package is not module:
            yield package, spelling


def _spelling(program: Program, module: Module, folder: Path, depth: int) -> str | None:
    """None unless the module already imports from that package, and so is not run as a script beside it."""
    for statement in module.tree.body:
        if not isinstance(statement, ast.ImportFrom):
            continue
        source = program.imports.source_of(module, statement)
        if not source or not Path(source).is_relative_to(folder):
            continue
        if statement.level:
            return "." * depth
        parts = (statement.module or "").split(".")
        below = len(Path(source).relative_to(folder).parts)
        if len(parts) > below:
            return ".".join(parts[: len(parts) - below])
    return None


def _is_bound_first(program: Program, package: Module) -> bool:
    """Whether the package has its `__version__` before it imports a module that could lead back to the server."""
    found = bindings(DUNDER, package.tree)
    if not found or not _is_always_bound(found, package):
        return False
    bound_at = max(starts_at(statement_of(binding)) for binding in found)
    for alias in package.nodes(ast.alias):
        statement = statement_of(alias)
        if starts_at(statement) >= bound_at or function_of(alias):
            continue
        if isinstance(statement, ast.ImportFrom) and program.imports.source_of(package, statement):
            return False
        if isinstance(statement, ast.Import) and program.imports.resolve(package, alias.name):
            return False
    return True


def _declared(program: Program, project: Project) -> str | None:
    """From the installed metadata if the project already counts on that, and else as a literal."""
    for manifest in project.manifests:
        if not isinstance(manifest, TomlManifest) or manifest.file.path.parent != project.root:
            continue
        for call in program.calls_to("importlib.metadata.version"):
            name = string_of(call.args[0]) if call.args else None
            if name and canonical(name) == manifest.project_name and _runs_unguarded(call):
                return f"{imported('importlib.metadata', 'version')}({literal(name)})"
        version = manifest.toml.get("project", "version") or manifest.toml.get("tool", "poetry", "version")
        if isinstance(version, str):
            return literal(version)
    return None


def _runs_unguarded(call: ast.Call) -> bool:
    return not module_of(call).is_test and statement_of(call) in module_of(call).tree.body
