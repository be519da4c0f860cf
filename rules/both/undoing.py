"""Taking a compat module out again. What is left is code for v1, which the other rules then move to v2."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mcp_migrate.api import (
    Edit,
    Finding,
    MoveImport,
    Program,
    Project,
    RemoveItem,
    Rename,
    Replace,
    WriteModule,
    bound_name,
    call_of,
    copy,
    imported,
    last_name,
    occurrences,
    parent,
    string_of,
    walk,
)

from .compat_module import STEM, compat_imports, exports_of
from .importing import entries
from .needs import accessors, makers, pairs

WRAPPERS = {"field_name", "sdk_meta", "sdk_union", "sdk_timeout", "as_timedelta", "sdk_callback", "sdk_path"}
"""On v1 each gives its first argument."""
AS_ON_V1 = {
    "has_field": "hasattr",
    "mcp_error": imported("mcp.shared.exceptions", "McpError"),
    "sdk_httpx": imported("httpx"),
    "REQUEST_TIMEOUT": "408",
    "SESSION_LOST": "32600",
}
ADDED_FOR_V2 = ("version", "encoding")
TARGET = re.compile(rf"((?:\w+\.)*{STEM}\.(\w+))(?:\.\w+)*")


def removal(program: Program, project: Project) -> Iterator[Finding]:
    exports: dict[str, str] = {}
    for path in project.compat_paths:
        exports |= exports_of(program.tree.text(path))
    edits: list[Edit] = [WriteModule(path, project.root, None) for path in project.compat_paths]
    edits += entries(project)
    aliases = compat_imports(program, project)
    by_hand = _imports_of_module(program, project)
    for text, renaming in _patches(program, project, exports):
        if renaming:
            edits.append(renaming)
        else:
            by_hand.append(text)
    for alias in aliases:
        if alias.name in exports:
            source, _, name = exports[alias.name].rpartition(".")
            edits.append(MoveImport(alias, source, name))
            continue
        for place in occurrences(program, bound_name(alias), alias):
            if isinstance(place, ast.Constant) and alias.name == "sdk_httpx":
                continue  # It is among the patches.
            edit = RemoveItem(place) if isinstance(place, ast.alias) else _as_on_v1(alias.name, place)
            if edit:
                edits.append(edit)
            else:
                by_hand.append(place)
    for place in by_hand:
        advice = "Keep only what it does on v1, and run this again; then bring in what you wrote for v2."
        yield Finding(place, "This needs the compat module, which is to go.", advice, blocks=True)
    if not by_hand:
        module = program.tree.module(project.compat_paths[0])
        assert module
        message = "The project is to run on v2 alone, and still has its compat module."
        yield Finding(
            aliases[0] if aliases else module.tree,
            message,
            'Take it out, or set `target = "both"`.',
            edits,
            prepares=True,
        )


def _imports_of_module(program: Program, project: Project) -> list[ast.AST]:
    modules = [module for module in program.mentioning(STEM) if module.root == project.root]
    return [alias for module in modules for alias in module.nodes(ast.alias) if alias.name.endswith(STEM)]


def _patches(program: Program, project: Project, exports: dict[str, str]) -> Iterator[tuple[ast.AST, Edit | None]]:
    """The strings that name something in the compat module, or that a module has from there."""
    for module in {*program.mentioning(STEM), *program.mentioning("sdk_httpx")}:
        for text, nodes in module.strings.items() if module.root == project.root else ():
            target = TARGET.fullmatch(text)
            for node in nodes:
                if target:
                    yield node, Rename(node, target[1], exports[target[2]]) if target[2] in exports else None
                elif ".sdk_httpx" in text and " " not in text:
                    yield node, Rename(node, "sdk_httpx", "httpx")


def _as_on_v1(name: str, use: ast.AST) -> Edit | None:
    if not isinstance(use, ast.Name):
        return None
    if name == "sdk_httpx" and (without := _without_twin(use)):
        return without
    if name in AS_ON_V1:
        return Replace(use, AS_ON_V1[name])
    if cls := _key_of(name, makers()):
        return Replace(use, imported("mcp.types", cls))
    if cls := _key_of(name, pairs()):
        holder = parent(use)
        return Replace(holder if isinstance(holder, ast.Starred) else use, f"{imported('httpx')}.{cls}")
    call = call_of(use)
    holder = parent(call) if call else None
    if call and name in ("on_v1", "on_v2") and isinstance(holder, ast.keyword) and not holder.arg:
        return _as_keyword(name, call, holder)
    if not call or not call.args:
        return None
    first = copy(call.args[0])
    item = parent(holder) if isinstance(holder, ast.Dict) and holder.keys == [call] else None
    if (
        name in ("sdk_path", "field_name")
        and isinstance(holder, ast.Dict)
        and isinstance(item, ast.keyword)
        and not item.arg
    ):
        return Replace(item, f"{string_of(call.args[0])}={copy(holder.values[0])}")
    if field := _key_of(name, accessors()):
        return Replace(call, f"{first}.{field}")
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


def _key_of(name: str, table: dict[str, str]) -> str:
    return next((key for key, value in table.items() if value == name), "")


def _without_twin(use: ast.Name) -> Edit | None:
    """Drop `sdk_httpx.ReadError` where `httpx.ReadError` stands before it."""
    cls = parent(use)
    group = parent(cls) if isinstance(cls, ast.Attribute) else None
    if not cls or not isinstance(group, ast.Tuple | ast.List | ast.Set | ast.BinOp):
        return None
    if sum(last_name(node) == last_name(cls) for node in walk(group)) < 2:
        return None
    if isinstance(group, ast.BinOp):
        return Replace(group, copy(group.left)) if group.right is cls else None
    return RemoveItem(cls)


def _as_keyword(function: str, call: ast.Call, item: ast.keyword) -> Edit | None:
    if len(call.keywords) != 1 or not call.keywords[0].arg:
        return None
    if function == "on_v2":  # The rule that added it adds it again.
        return RemoveItem(item) if call.keywords[0].arg in ADDED_FOR_V2 else None
    return Replace(item, f"{call.keywords[0].arg}={copy(call.keywords[0].value)}")


def _as_attribute(function: str, call: ast.Call) -> Edit:
    name = string_of(call.args[1]) if len(call.args) > 1 else None
    attribute, statement = f"{copy(call.args[0])}.{name}", parent(call)
    if function == "sdk_field":
        return Replace(call, attribute) if name and len(call.args) == 2 else Replace(call.func, "getattr")
    if name and isinstance(statement, ast.Expr):
        return Replace(statement, f"{attribute} = {copy(call.args[2])}")
    return Replace(call.func, "setattr")
