"""`MCPError` takes the parts of an error, where `McpError` took an `ErrorData`."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Const,
    Edit,
    Finding,
    History,
    InsertAfter,
    InsertBefore,
    Program,
    Remove,
    RemoveItem,
    Replace,
    argument,
    assigned_value,
    copy,
    function_of,
    imported,
    is_load,
    is_plain,
    is_super,
    is_within,
    item_of,
    last_name,
    module_of,
    named_base,
    parent,
    positionals,
    rule,
    walk,
)

from .. import sdk
from ..usage.constructors import constructor_calls
from ..usage.early_releases import runs_before

IMPORTS = "from mcp import McpError\nfrom mcp.types import ErrorData\n\n"
NEEDS_DATA_SINCE = "1.2"
PARTS = ("code", "message", "data")


def _given_data(program: Program, call: ast.Call) -> ast.expr | None:
    data = argument(call, "error", 0)
    if not data or len(positionals(call)) + len(call.keywords) != 1:
        return None
    return data if program.is_instance(data, sdk.ERROR_DATA) or program.is_unknown(data) else None


@rule(
    "mcp-error-ctor",
    before=IMPORTS + 'raise McpError(ErrorData(code=1, message="No"))',
    after='raise MCPError(code=1, message="No")',
    covers={sdk.MCP_ERROR: ["error"]},
    on_both="error",
    symptoms=[r"MCPError.__init__\(\) (missing|got an unexpected)"],
)
def mcp_error_ctor(program: Program) -> Iterator[Finding]:
    """`MCPError` takes `code`, `message` and `data`.

    The old call raises TypeError, but only when that error path runs.
    """
    for call in constructor_calls(program, sdk.MCP_ERROR):
        if data := _given_data(program, call):
            yield Finding(
                call,
                "On v2 this raises TypeError instead of the error.",
                "Pass `code=`, `message=` and `data=`.",
                _unwrap(program, call, data),
            )
        elif len(positionals(call)) == 1 and not call.keywords and _is_text(program, text := call.args[-1]):
            edits = [AddItem(call, imported("mcp.types", "INTERNAL_ERROR"), before=text)]
            message = "On v2 this raises TypeError. A bare text has failed since 1.2."
            used_to_work = runs_before(program, call, NEEDS_DATA_SINCE)
            yield Finding(call, message, "Pass a code before the text.", edits, safe=used_to_work)


def _is_text(program: Program, node: ast.expr) -> bool:
    return program.is_instance(node, "builtins.str") or any(
        isinstance(value, Const) and isinstance(value.value, str) for value in program.values(node)
    )


@rule(
    "mcp-error-wakes",
    before=IMPORTS + 'raise McpError(-32602, "No such port")',
    after='raise MCPError(-32602, "No such port")  # now really raises that error',
    history=History.FROM_V1,
)
def mcp_error_wakes(program: Program) -> Iterator[Finding]:
    """`McpError(code, message)` failed with TypeError on v1, and works on v2.

    That is probably what was meant, but clients will see something else than before. Each file is reported once.
    """
    reported = set()
    for call in program.calls_to(sdk.MCP_ERROR):
        module = module_of(call)
        if len(call.args) + len(call.keywords) < 2 or module.is_test or module in reported:
            continue
        if runs_before(program, call, NEEDS_DATA_SINCE):
            continue
        reported.add(module)
        message = "On v1 this failed with TypeError; on v2 it makes the error that it describes."
        yield Finding(call, message, "Keep it, and the others in this file, if that is what you want.")


def _unwrap(program: Program, call: ast.Call, data: ast.expr) -> list[Edit]:
    if isinstance(data, ast.Call) and _builds_data(program, data):
        edits: list[Edit] = [Replace(call, copy(data)), Replace(data.func, copy(call.func))]
        if named_base(call):
            edits.append(AddItem(data, "self", before=next(iter(data.keywords), None)))
        return edits
    if not is_super(getattr(call.func, "value", call)):
        return [Replace(call, f"{copy(call.func)}.from_error_data({copy(data)})")]
    if not is_plain(data):
        return []
    return [RemoveItem(item_of(data)), *(AddItem(call, f"{copy(data)}.{part}") for part in PARTS)]


def _builds_data(program: Program, call: ast.Call) -> bool:
    return sdk.ERROR_DATA in program.symbols(call.func) and all(given.arg in PARTS for given in call.keywords)


@rule(
    "mcp-error-subclass",
    before=IMPORTS
    + "class Denied(McpError):\n    def __init__(self, code):\n        super().__init__(ErrorData(code=code, message='Denied'))\n        self.code = code",
    after="class Denied(MCPError):\n    def __init__(self, code):\n        super().__init__(code=code, message='Denied')",
    on_both="error-attribute",
)
def mcp_error_subclass(program: Program) -> Iterator[Finding]:
    """`code`, `message` and `data` are now read-only properties of `MCPError`.

    An assignment that repeats what the error holds anyway is removed. For any other, the subclass declares the
    attribute, which makes it writable again.
    """
    for cls in program.subclasses(sdk.MCP_ERROR):
        for store in walk(cls):
            if not isinstance(store, ast.Attribute) or store.attr not in PARTS or is_load(store):
                continue
            if not program.is_member(store, sdk.MCP_ERROR):
                continue
            statement = parent(store)
            if isinstance(statement, ast.Assign) and _repeats(program, store):
                edits: list[Edit] = [Remove(statement)]
            else:
                edits = _declare(program, cls, store.attr)
            message = f"On v2 `{store.attr}` is a read-only property."
            yield Finding(store, message, "Drop the assignment, or use another name.", edits)


def _repeats(program: Program, store: ast.Attribute) -> bool:
    """Whether the same value goes into the error's own constructor, and nothing reads the attribute first."""
    value, method = assigned_value(store), function_of(store)
    if not value or not method or not is_plain(value):
        return False
    passed = [argument(call, store.attr) for call in program.calls_to(sdk.ERROR_DATA) if is_within(call, method)]
    return bool(passed) and all(given and ast.dump(given) == ast.dump(value) for given in passed)


def _declare(program: Program, cls: ast.ClassDef, name: str) -> list[Edit]:
    first = next(statement for statement in cls.body if not isinstance(statement, ast.Expr))
    edits: list[Edit] = [InsertBefore(first, f"{name} = None\n")]
    if name == "message" and not program.defines(program.lineage(cls), "__str__"):
        edits.append(InsertAfter(cls.body[-1], "\ndef __str__(self) -> str:\n    return self.error.message"))
    return edits


@rule(
    "mcp-error-args",
    before=IMPORTS + "def text(error: McpError):\n    return error.args[0]",
    after="def text(error: MCPError):\n    return error.message",
    history=History.FROM_V1,
    on_both="error-message",
)
def mcp_error_args(program: Program) -> Iterator[Finding]:
    """The first of an `MCPError`'s `args` is now its code, not its message."""
    if not program.uses_of(sdk.MCP_ERROR):
        return
    for access in program.attributes("args", lambda search, _: "args[" in search.text):
        index = parent(access)
        if not isinstance(index, ast.Subscript) or program.constants(index.slice) != {0}:
            continue
        if program.must_be(access.value, sdk.MCP_ERROR):
            own = _sets_its_own_message(program)
            edit = Replace(index, f"{copy(access.value)}.{'error.message' if own else 'message'}")
            yield Finding(index, "On v2 this is the error's code.", "Use `.message`.", [edit])
        elif program.is_instance(access.value, sdk.MCP_ERROR):
            yield Finding(index, "For an `MCPError`, this is the code on v2.", "Use `str(error)`, or its `.message`.")


def _sets_its_own_message(program: Program) -> bool:
    """Then a subclass's `message` need not be the error's."""
    parts = (node for cls in program.subclasses(sdk.MCP_ERROR) for node in walk(cls))
    return any(last_name(node) == "message" and not is_load(node) for node in parts)
