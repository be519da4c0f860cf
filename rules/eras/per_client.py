"""State that is kept for each client under something that v2 no longer has."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Finding,
    Program,
    Severity,
    ancestors,
    assigned_targets,
    call_of,
    call_taking,
    enclosing,
    function_of,
    is_load,
    is_none,
    last_name,
    module_of,
    onward,
    parent,
    rule,
    statement_of,
    string_of,
    walk,
)

from .. import sdk
from ..usage.samples import HANDLER, SERVER
from .entries import all_servers

ADVICE = "Key the state by something that the client sends, or by the authenticated user."
HEADER = "mcp-session-id"
TAKE_A_KEY = ("id", "hash", "add", "discard", "setdefault", "get", "pop", "remove", "setattr")
LOGGING = ("print", "debug", "info", "warning", "error", "exception", "log")


@rule(
    "session-identity",
    before=HANDLER + "carts[ctx.session] = []",
    after="# Have the client send a key, or use the id of the authenticated user.",
)
def session_identity(program: Program) -> Iterator[Finding]:
    """`ctx.session` is now a new object for every request.

    State that is keyed by it is silently lost between two calls, and a set of sessions grows without end.
    """
    if not any(map(program.uses_of, (sdk.CONTEXT, sdk.LOWLEVEL, sdk.SERVER))):
        return
    sessions = [read for read in program.attributes("session") if program.is_instance(read, sdk.SERVER_SESSION)]
    reported = set()
    for use in program.in_order(onward(program, *sessions)):
        if (_is_key(use) or _holds_state(use)) and not module_of(use).is_test and function_of(use) not in reported:
            reported.add(function_of(use))
            yield Finding(use, "On v2 the session is a new object in every request.", ADVICE)


def _holds_state(session: ast.expr) -> bool:
    """Whether something is stored on it, or it is compared with an earlier one."""
    holder, call = parent(session), call_taking(session)
    if isinstance(holder, ast.Attribute):
        return holder.attr == "__dict__" or not is_load(holder)
    if isinstance(holder, ast.Compare):
        return not isinstance(holder.ops[0], ast.In | ast.NotIn) and not is_none(holder.comparators[0])
    return call is not None and last_name(call.func) == "vars"


def _is_key(use: ast.expr) -> bool:
    holder, call = parent(use), call_taking(use)
    if isinstance(holder, ast.Subscript):
        return holder.slice is use
    if isinstance(holder, ast.Compare):
        return isinstance(holder.ops[0], ast.In | ast.NotIn) and holder.left is use
    if not call or call.args[:1] != [use] or last_name(call.func) not in TAKE_A_KEY:
        return False
    return last_name(call.func) != "id" or not _is_logged(call)


def _is_logged(use: ast.expr) -> bool:
    return any(isinstance(outer, ast.Call) and last_name(outer.func) in LOGGING for outer in ancestors(use))


@rule(
    "session-id-header",
    before=SERVER + HANDLER + 'carts[ctx.request_context.request.headers["mcp-session-id"]] = []',
    after="# Have the client send a key, or use the id of the authenticated user.",
)
def session_id_header(program: Program) -> Iterator[Finding]:
    """A 2026-era client sends no `mcp-session-id` header.

    Where state is kept under it, all those clients share one entry or are turned away. A value that is only
    logged is no finding, and one whose use cannot be followed is a warning.
    """
    names = list(_header_names(program))
    if not names or not all_servers(program):
        return
    message = f"Clients that speak the 2026-07-28 protocol send no `{HEADER}` header"
    warned = set()
    for name in onward(program, *names):
        read = _read_by(name)
        derived = _derived_from(program, [read] if read else _matched_values(name))
        read = read or name
        if any(_is_key(use) or _is_required(use) for use in derived):
            yield Finding(read, f"{message}, so this cannot tell them apart.", ADVICE)
        elif module_of(read) not in warned and any(_is_handed_on(use) and not _is_logged(use) for use in derived):
            warned.add(module_of(read))
            yield Finding(read, f"{message}.", "Check that nothing relies on it.", severity=Severity.WARNING)


def _header_names(program: Program) -> Iterator[ast.expr]:
    for use in program.uses_of("mcp.server.streamable_http.MCP_SESSION_ID_HEADER"):
        if not module_of(use).is_test:
            yield use
    modules = (module for word in ("session", "Session", "SESSION") for module in program.mentioning(word))
    for module in dict.fromkeys(modules):
        if module.is_test or HEADER not in module.file.text.lower():
            continue
        for constant in module.nodes(ast.Constant):
            if isinstance(constant.value, str | bytes) and constant.value.lower() in (HEADER, HEADER.encode()):
                yield constant


def _read_by(name: ast.expr) -> ast.expr | None:
    """`headers[name]` or `headers.get(name)`, unless those are the headers of a response."""
    holder = parent(name)
    if isinstance(holder, ast.Subscript) and is_load(holder):
        headers = holder.value
    elif isinstance(holder, ast.Call) and isinstance(holder.func, ast.Attribute) and holder.func.attr == "get":
        headers = holder.func.value
    else:
        return None
    return None if "resp" in ast.unparse(headers).lower() else holder


def _matched_values(name: ast.expr) -> list[ast.expr]:
    """The reads of `value` under `for key, value in headers: if key == name`."""
    test = parent(name)
    if not isinstance(test, ast.Compare) or not isinstance(test.ops[0], ast.Eq):
        return []
    branch = parent(test)
    if isinstance(branch, ast.comprehension):
        loop: ast.AST | None = branch
        guarded = parent(branch)
    else:
        loop, guarded = enclosing(test, ast.For), statement_of(test)
    pair = getattr(loop, "target", None)
    if guarded is None or not isinstance(pair, ast.Tuple):
        return []
    value = last_name(pair.elts[-1])
    return [node for node in walk(guarded) if isinstance(node, ast.Name) and node.id == value and is_load(node)]


def _derived_from(program: Program, values: list[ast.expr]) -> list[ast.expr]:
    """Where they go, also as a part of a longer key, or by way of a context variable or the request's state."""
    found = onward(program, *values)
    for use in found:
        found += [place for place in onward(program, *_made_from(program, use)) if place not in found]
    return found


def _made_from(program: Program, use: ast.expr) -> Iterator[ast.expr]:
    holder = parent(use)
    for target in assigned_targets(use):
        yield from _namesakes(program, target)
    if isinstance(holder, ast.FormattedValue | ast.JoinedStr | ast.Tuple | ast.BinOp | ast.GeneratorExp):
        yield holder
    elif isinstance(holder, ast.Attribute) and holder.attr in ("decode", "lower", "strip"):
        yield call_of(holder) or holder
    elif isinstance(holder, ast.Call) and last_name(holder.func) in ("str", "next"):
        yield holder
    elif isinstance(holder, ast.Call) and isinstance(holder.func, ast.Attribute) and holder.func.attr == "set":
        methods = map(parent, program.mentions(last_name(holder.func.value)))
        getters = [method for method in methods if method and last_name(method) == "get"]
        yield from filter(None, map(call_of, getters))


def _namesakes(program: Program, target: ast.AST) -> list[ast.expr]:
    """The reads of `scope["key"]` or `request.state.key`, which a library carries from one function to another."""
    if isinstance(target, ast.Attribute) and last_name(target.value) == "state":
        return [read for read in program.attributes(target.attr) if is_load(read)]
    if isinstance(target, ast.Subscript) and "scope" in ast.unparse(target.value):
        return list(filter(None, map(_read_by, program.strings(string_of(target.slice) or ""))))
    return []


def _is_required(use: ast.expr) -> bool:
    """`if not session_id: raise ...`"""
    statement = statement_of(use)
    if not isinstance(statement, ast.If) or not isinstance(statement.body[-1], ast.Raise):
        return False
    return isinstance(parent(use), ast.UnaryOp | ast.Compare)


def _is_handed_on(use: ast.expr) -> bool:
    return bool(call_taking(use)) or isinstance(parent(use), ast.Dict)
