"""Taking a compat module out again. What is left is code for v1, which the other rules then move to v2."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path

from mcp_migrate.api import (
    Edit,
    Finding,
    MoveImport,
    Program,
    Project,
    RemoveItem,
    Replace,
    WriteModule,
    bound_name,
    call_of,
    copy,
    imported,
    occurrences,
    parent,
    string_of,
)

from .compat_module import FILE_NAME, exports_of

STEM = Path(FILE_NAME).stem
WRAPPERS = {"field_name", "sdk_meta", "sdk_union", "sdk_timeout", "sdk_callback", "sdk_path"}
"""On v1 each gives its first argument."""
AS_ON_V1 = {
    "has_field": "hasattr",
    "mcp_error": imported("mcp.shared.exceptions", "McpError"),
    "sdk_httpx": imported("httpx2"),
    "REQUEST_TIMEOUT": "408",
}


def compat_imports(program: Program, project: Project) -> list[ast.alias]:
    found = []
    for module in program.mentioning(STEM) if project.compat_paths else ():
        for statement in module.nodes(ast.ImportFrom):
            source = program.imports.source_of(module, statement)
            if source and Path(f"{source}.py") in project.compat_paths:
                found += statement.names
    return found


def removal(program: Program, project: Project) -> Iterator[Finding]:
    exports: dict[str, str] = {}
    for path in project.compat_paths:
        exports |= exports_of(program.tree.text(path))
    edits: list[Edit] = [WriteModule(path, project.root, None) for path in project.compat_paths]
    aliases = compat_imports(program, project)
    by_hand = _other_mentions(program, project)
    for alias in aliases:
        if alias.name in exports:
            module, _, name = exports[alias.name].rpartition(".")
            edits.append(MoveImport(alias, module, name))
            continue
        for place in occurrences(program, bound_name(alias), alias):
            edit = RemoveItem(place) if isinstance(place, ast.alias) else _as_on_v1(alias.name, place)
            if edit:
                edits.append(edit)
            else:
                by_hand.append(place)
    for place in by_hand:
        yield Finding(
            place, "This needs the compat module, which is to go.", "Keep only what it does on v1.", blocks=True
        )
    if aliases and not by_hand:
        message = "The project is to run on v2 alone, and still has its compat module."
        yield Finding(aliases[0], message, 'Take it out, or set `target = "both"`.', edits, prepares=True)


def _other_mentions(program: Program, project: Project) -> list[ast.AST]:
    """Imports of the module itself, and patches of what is in it."""
    found: list[ast.AST] = []
    for module in program.mentioning(STEM):
        if module.root == project.root:
            found += [alias for alias in module.nodes(ast.alias) if alias.name.endswith(STEM)]
            found += [
                node
                for text, nodes in module.strings.items()
                if f"{STEM}." in text and " " not in text
                for node in nodes
            ]
    return found


def _as_on_v1(name: str, use: ast.AST) -> Edit | None:
    if not isinstance(use, ast.Name):
        return None
    if name in AS_ON_V1:
        return Replace(use, AS_ON_V1[name])
    call = call_of(use)
    if not call or not call.args:
        return None
    first, holder = copy(call.args[0]), parent(call)
    if name in WRAPPERS:
        return Replace(call, first)
    if name in ("sdk_field", "set_field"):
        return _as_attribute(name, call)
    if name == "server_capabilities":
        return Replace(call, f"{first}.get_server_capabilities()")
    if name == "error_args" and isinstance(holder, ast.Starred):
        return Replace(holder, first)
    if name == "from_cursor" and isinstance(holder, ast.keyword):
        return Replace(holder, f"cursor={first}")
    return None


def _as_attribute(function: str, call: ast.Call) -> Edit:
    name = string_of(call.args[1]) if len(call.args) > 1 else None
    attribute, statement = f"{copy(call.args[0])}.{name}", parent(call)
    if function == "sdk_field":
        return Replace(call, attribute) if name and len(call.args) == 2 else Replace(call.func, "getattr")
    if name and isinstance(statement, ast.Expr):
        return Replace(statement, f"{attribute} = {copy(call.args[2])}")
    return Replace(call.func, "setattr")
