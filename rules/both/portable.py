"""Fixes for v2 that hold on v1 too, as they are or with names from the compat module."""

from __future__ import annotations

import ast
import re
from dataclasses import replace

from mcp_migrate.api import (
    MARKER,
    AddDecorator,
    AddItem,
    Edit,
    Finding,
    Helper,
    InsertAfter,
    InsertBefore,
    MoveImport,
    Program,
    RemoveItem,
    Rename,
    Replace,
    bindings,
    call_taking,
    copy,
    markers,
    module_of,
    parent,
)

from .. import sdk
from .compat_module import compat_imports, compat_name, compat_path
from .exports import twin, works_on_both
from .needs import Export
from .steps import Steps, is_call_of

FROM_COMPAT = {
    "httpx2": "sdk_httpx",
    "mcp.types.REQUEST_TIMEOUT": "REQUEST_TIMEOUT",
    "mcp.types.INVALID_REQUEST": "SESSION_LOST",
}
WITH_CODE = (Replace, AddItem, InsertBefore, InsertAfter, AddDecorator)
SAME_WORDS = {("meta", "_meta"), ("def", "async def")}
NEW_CODES: dict[object, str] = {408: "-32001", 32600: "-32600"}
CODE_TEST = re.compile(r"\.code(?= [=!]= \0i)")
KEYWORD = re.compile(r"(\w+)=")


def same(program: Program, finding: Finding) -> Steps | None:
    """The fix for v2, where all that it names is in v1 too, or in the compat module."""
    steps: Steps = []
    for edit in finding.edits:
        portable = _portable(program, edit)
        if portable is None:
            return None
        steps += portable
    return steps or None


def _portable(program: Program, edit: Edit) -> Steps | None:
    if isinstance(edit, MoveImport) and edit.module == "httpx2":
        return [Export(f"httpx.{edit.name}"), replace(edit, module=compat_path(program, module_of(edit.node)))]
    if isinstance(edit, MoveImport):
        return [edit] if works_on_both(f"{edit.module}.{edit.name}".rstrip(".")) else None
    if isinstance(edit, Rename) and edit.new == "httpx2" and isinstance(edit.node, ast.Constant):
        return _patch_of_httpx(program, edit.node)
    if isinstance(edit, Rename):
        return [edit] if (edit.old, edit.new) in SAME_WORDS else None
    if not isinstance(edit, WITH_CODE):
        return [edit]
    exports: Steps = []

    def respelt(marker: re.Match[str]) -> str:
        path = _dotted(marker[2]) if marker[1] == "i" else ""
        if path in FROM_COMPAT:
            return compat_name(program, FROM_COMPAT[path], edit.node)
        on_v1 = path.replace(".mcpserver.", ".fastmcp.").replace(".MCPError", ".McpError")
        if on_v1 != path and twin(on_v1):
            exports.append(Export(on_v1))
            return compat_name(program, Export(on_v1).name, edit.node)
        return marker[0]

    code = MARKER.sub(respelt, edit.code)
    return [*exports, replace(edit, code=code)] if _is_portable(code) else None


def _patch_of_httpx(program: Program, text: ast.Constant) -> Steps:
    target = str(text.value)
    if is_call_of(call_taking(text), "sdk_path"):
        return []
    if not target.startswith("httpx."):
        return [Rename(text, "httpx", "sdk_httpx")]
    return [Replace(text, f'{compat_name(program, "sdk_path", text)}({copy(text)}, "{twin(target)}")')]


def _dotted(payload: str) -> str:
    return payload.replace(":", ".").rstrip(".")


def _is_portable(code: str) -> bool:
    imported = re.findall(r"\0i([^\0]*)\0((?:\.\w+)?)", code)
    for payload, attribute in imported:
        path = _dotted(payload)
        if not works_on_both(path + attribute if sdk.v1().is_module(path) else path):
            return False
    return all(_is_portable(Helper.decode(payload).source) for payload in markers(code, "h"))


def error_code(program: Program, finding: Finding) -> Steps | None:
    """A code that v2 changed. A pattern, which takes no variable, gets both numbers."""
    code = finding.at
    assert isinstance(code, ast.expr)
    if isinstance(code, ast.Name) and set(bindings(code.id, code)) & set(
        compat_imports(program, program.project_of(code))
    ):
        return []
    pattern = parent(code)
    new = NEW_CODES.get(getattr(code, "value", None))
    if not isinstance(pattern, ast.MatchValue) or not new:
        return same(program, finding)
    holder = parent(pattern)
    if isinstance(holder, ast.MatchOr) and new in map(ast.unparse, holder.patterns):
        return []
    return [Replace(pattern, f"{copy(pattern)} | {new}")]


def closed_connection(program: Program, finding: Finding) -> Steps | None:
    """The fix for v2, with the error's code read where v1 has it too."""
    edits = [
        replace(edit, code=CODE_TEST.sub(".error.code", edit.code)) if isinstance(edit, Replace) else edit
        for edit in finding.edits
    ]
    return same(program, replace(finding, edits=edits))


def keywords(program: Program, finding: Finding) -> Steps | None:
    """A fix that only adds and removes keywords: each goes to the major that takes it."""
    if not finding.edits:
        return None
    steps: Steps = []
    for edit in finding.edits:
        if isinstance(edit, RemoveItem) and isinstance(edit.node, ast.keyword):
            code = f"{edit.node.arg}={copy(edit.node.value)}"
            steps.append(Replace(edit.node, f"**{compat_name(program, 'on_v1', edit.node)}({code})"))
        elif isinstance(edit, AddItem) and isinstance(edit.node, ast.Call) and (name := KEYWORD.match(edit.code)):
            if not _is_given_on_v2(edit.node, name[1]):
                steps.append(replace(edit, code=f"**{compat_name(program, 'on_v2', edit.node)}({edit.code})"))
        else:
            return None
    return steps


def _is_given_on_v2(call: ast.Call, name: str) -> bool:
    inner = (given.value for given in call.keywords if is_call_of(given.value, "on_v2"))
    return any(given.arg == name for choice in inner for given in getattr(choice, "keywords", ()))
