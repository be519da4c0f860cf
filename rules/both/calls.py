"""Calls and definitions whose arguments differ between the majors."""

from __future__ import annotations

import ast
import re
from dataclasses import replace

from mcp_migrate.api import (
    FUNCTIONS,
    AddItem,
    Finding,
    InsertBefore,
    Program,
    Remove,
    RemoveItem,
    Rename,
    Replace,
    call_of,
    call_taking,
    copy,
    enclosing,
    imported,
    item_of,
    last_name,
    parent,
    positionals,
    walk,
)

from .. import sdk
from ..server.overrides import is_super_call
from .compat_module import compat_name
from .needs import Feature
from .steps import Steps, is_call_of, wrapped

ANY = imported("typing", "Any")
LEADING = {
    **dict.fromkeys(("debug", "info", "warning", "error"), ("message",)),
    **dict.fromkeys(("elicit", "elicit_form"), ("message", "requestedSchema")),
    "log": ("level", "message"),
}
"""The parameters up to the renamed one, by their names on v1."""


def error(program: Program, finding: Finding) -> Steps | None:
    """The SDK's exception, made from an `ErrorData`. A bare text works on neither major, except before 1.2."""
    call = finding.at
    if not isinstance(call, ast.Call) or not finding.edits:
        return None
    if is_call_of(call, "mcp_error"):
        return []
    given = [*positionals(call), *(keyword.value for keyword in call.keywords)]
    is_bare_text = any(isinstance(edit, AddItem) and edit.before in given for edit in finding.edits)
    if len(given) != 1 or is_bare_text:
        return None
    if sdk.MCP_ERROR in program.symbols(call.func):
        return [Replace(call.func, compat_name(program, "mcp_error", call))]
    return [Replace(item_of(given[0]), f"*{compat_name(program, 'error_args', call)}({copy(given[0])})")]


def error_message(program: Program, finding: Finding) -> Steps | None:
    """`error.args[0]`."""
    first = finding.at
    if not finding.edits or not isinstance(first, ast.Subscript) or not isinstance(first.value, ast.Attribute):
        return None
    return [Replace(first, f"{copy(first.value.value)}.error.message")]


def error_attribute(program: Program, finding: Finding) -> Steps | None:
    """An attribute that is a property on v2. v1 needs its assignment, so the class declares it."""
    store = finding.at
    assert isinstance(store, ast.Attribute)
    cls = enclosing(store, ast.ClassDef)
    if not cls or not any(isinstance(edit, Remove) for edit in finding.edits):
        return [*finding.edits] or None
    first = next(member for member in cls.body if not isinstance(member, ast.Expr))
    return [InsertBefore(first, f"{store.attr} = None\n")]


def timeout(program: Program, finding: Finding) -> Steps | None:
    """A `timedelta` that v2 takes and holds in seconds."""
    node = finding.at
    if not isinstance(node, ast.expr):
        return None
    is_read_back = isinstance(parent(node), ast.Attribute | ast.Compare | ast.BinOp)
    return wrapped(program, "as_timedelta" if is_read_back else "sdk_timeout", node)


def cursor(program: Program, finding: Finding) -> Steps | None:
    """The cursor of a listing, with the fakes and assertions of tests."""
    steps: Steps = []
    for edit in finding.edits:
        if isinstance(edit, RemoveItem):
            steps.append(edit)
        elif isinstance(edit, InsertBefore):
            steps.append(replace(edit, code="cursor = params.cursor if params else cursor"))
        elif isinstance(edit, Replace) and isinstance(edit.node, ast.arg):
            fake = enclosing(edit.node, ast.AsyncFunctionDef) or enclosing(edit.node, ast.FunctionDef)
            if not fake or not (fake.args.defaults or any(fake.args.kw_defaults)):
                return None
            steps.append(AddItem(fake, f"params: {ANY} = None" if edit.node.annotation else "params=None"))
        elif isinstance(edit, Replace):
            value = edit.node.value if isinstance(edit.node, ast.keyword) else edit.node
            steps.append(Replace(edit.node, f"**{compat_name(program, 'from_cursor', value)}({copy(value)})"))
    return steps or None


def capabilities(program: Program, finding: Finding) -> Steps | None:
    """The compat module calls the old method where there is one, as on a test's double."""
    access = finding.at
    if not isinstance(access, ast.Attribute) or not finding.edits:
        return None
    call = call_of(access)
    if not call:
        return []
    return [Replace(call, f"{compat_name(program, 'server_capabilities', call)}({copy(access.value)})")]


def callback(program: Program, finding: Finding) -> Steps | None:
    return wrapped(program, "sdk_callback", finding.at) if isinstance(finding.at, ast.expr) else None


def renamed_keyword(program: Program, finding: Finding) -> Steps | None:
    """Its argument goes by position if it can, and else under the name that the installed major has."""
    given = finding.at
    renamings = [edit for edit in finding.edits if isinstance(edit, Rename) and edit.node is given]
    if not isinstance(given, ast.keyword) or not renamings or len(finding.edits) > 1:
        return None
    if steps := _by_position(given):
        return steps
    name = f'{compat_name(program, "sdk_path", given)}("{given.arg}", "{renamings[0].new}")'
    return [Replace(given, f"**{{{name}: {copy(given.value)}}}")]


def _by_position(given: ast.keyword) -> Steps:
    call = call_taking(given.value)
    method = call.func if call else None
    if isinstance(method, ast.Attribute) and method.attr.startswith("assert_"):  # It has to match the real call.
        method = method.value
    order = LEADING.get(last_name(method), ())
    if not call or given.arg not in order:
        return []
    leading = call.keywords[: call.keywords.index(given) + 1]
    if tuple(keyword.arg for keyword in leading) != order[len(call.args) :] or len(positionals(call)) != len(call.args):
        return []
    return [Replace(keyword, copy(keyword.value)) for keyword in leading]


def no_context(program: Program, finding: Finding) -> Steps | None:
    """An argument that v2 requires. None was its default on v1."""
    added = [edit for edit in finding.edits if isinstance(edit, AddItem)]
    return [replace(edit, code=re.sub("(?s)=.*", "=None", edit.code)) for edit in added] or None


def type_arguments(program: Program, finding: Finding) -> Steps | None:
    """v2's `Context` takes two at most, and does nothing with them. The third has a default on v1."""
    arguments = getattr(getattr(finding.at, "slice", None), "elts", [])
    return [RemoveItem(extra) for extra in arguments[2:]]


def override(program: Program, finding: Finding) -> Steps | None:
    """A method to which v2 passes more. The compat module keeps that from `call_tool` and the HTTP methods."""
    method = finding.at
    assert isinstance(method, FUNCTIONS)
    if method.name == "call_tool":
        return [Feature("tool-calls")]
    if method.name not in ("read_resource", "get_prompt"):
        return [Feature("http-settings")]
    if method.args.kwonlyargs or method.args.kwarg:
        return None
    upward = [node for node in walk(method) if isinstance(node, ast.Call) and is_super_call(node)]
    if any(call.keywords for call in upward):
        return None
    return [AddItem(method, f"*context: {ANY}"), *(AddItem(call, "*context") for call in upward)]
