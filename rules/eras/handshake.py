"""Logic that waits for a message which a 2026-07-28 client never sends."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import filterfalse

from mcp_migrate.api import (
    Callable,
    Finding,
    Module,
    Program,
    Severity,
    assigned_value,
    block_of,
    function_of,
    is_load,
    is_within,
    last_name,
    module_of,
    nodes_in,
    onward,
    own_nodes,
    parent,
    reach,
    reaching,
    regex,
    rule,
    span,
    statement_of,
    string_of,
    walk,
)

from .. import sdk
from ..usage.client_code import is_client_module
from ..usage.samples import SERVER
from .entries import all_servers, entries
from .writes import changed_object, holder_of, is_fresh, is_local

INITIALIZED = "notifications/initialized"
IN_RAW_BODY = regex(r"""initialize(?:(?<=b["']initialize)["']|(?<="initialize)\\?"["']) in """)
INSTEAD = {
    "initialize": "Do this for each request; those clients give their `clientInfo` in its `_meta`.",
    INITIALIZED: "Do this in the lifespan, or on first use.",
    "resources/subscribe": "Publish every change on a subscription bus, which knows who listens.",
    "logging/setLevel": "Send every message; for those clients the SDK filters by the level in the request.",
}


@rule(
    "no-handshake",
    before=SERVER + 'def count(message):\n    if message["method"] == "initialize":\n        clients.append(message)',
    after="# Read the client's name from the `_meta` of each request.",
)
def no_handshake(program: Program) -> Iterator[Finding]:
    """A 2026-era client sends no `initialize`, `notifications/initialized`, `resources/subscribe` or `logging/setLevel`.

    Code that waits for one of them never runs for such a client. It is an error where other behaviour hangs on
    that code, and a warning where it only logs or takes note.
    """
    for method, at, matters in (*_tests_of_method(program), *_handlers(program)):
        message = f"Clients that speak the 2026-07-28 protocol never send `{method}`, so this does not run for them."
        yield Finding(at, message, INSTEAD[method], severity=None if matters else Severity.WARNING)


def _tests_of_method(program: Program) -> Iterator[tuple[str, ast.AST, bool]]:
    """Middleware that looks into the messages on their way to the SDK's server."""
    for method, name in _mentions(program):
        if not _is_beside_server(program, module_of(name)):
            continue
        for use in filterfalse(_is_on_its_way_out, onward(program, name)):
            branch = _branch_for(use) or _branch_by_flag(program, use)
            if branch and not _answers_it(program, use):
                yield method, use, _matters(program, statement_of(use), branch)
    for text in _searches_in_body(program):
        choice = statement_of(text)
        if isinstance(choice, ast.If) and is_within(text, choice.test):
            yield "initialize", text, _matters(program, choice, choice.body)


def _is_on_its_way_out(name: ast.expr) -> bool:
    """Whether it has become the method that is tested, as in a client of another protocol that has such a request."""
    test = parent(name)
    return isinstance(test, ast.Compare) and test.left is name and last_name(name) == "method"


def _searches_in_body(program: Program) -> Iterator[ast.Constant]:
    """`b'"initialize"' in body`, where the message is not parsed."""
    for module in program.mentioning("initialize"):
        if not IN_RAW_BODY.search(module.file.text) or not _is_beside_server(program, module):
            continue
        for test in module.nodes(ast.Compare):
            if isinstance(test.left, ast.Constant) and IN_RAW_BODY.search(span(test).text):
                yield test.left


def _is_beside_server(program: Program, module: Module) -> bool:
    """Not a test, not a client, and not written with the new protocol in mind."""
    if module.is_test or not all_servers(program) or "server/discover" in module.strings:
        return False
    is_client = is_client_module(module) or module.has_word("streamable_http_client")
    return not is_client or any(module_of(server) is module for server in all_servers(program))


def _matters(program: Program, choice: ast.stmt, branch: list[ast.stmt]) -> bool:
    """A client whose first request is turned away falls back to the handshake, and loses nothing."""
    if isinstance(choice, ast.If) and branch is choice.body and choice.orelse and _refuses(choice.orelse[-1]):
        return False
    leaves = any(isinstance(node, ast.Return | ast.Raise) for statement in branch for node in walk(statement))
    return leaves or _changes_anything(program, branch)


def _changes_anything(program: Program, code: Sequence[ast.AST]) -> bool:
    from .effects import first_change

    return bool(first_change(program, code))


def _refuses(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Return | ast.Raise):
        return False
    return any(isinstance(node, ast.Constant) and node.value in range(400, 500) for node in walk(statement))


def _mentions(program: Program) -> Iterator[tuple[str, ast.expr]]:
    for method in ("initialize", INITIALIZED):
        for module in program.mentioning(method.rpartition("/")[2]):
            if any(f"{quote}{method}{quote}" in module.file.text for quote in "'\""):
                yield from ((method, place) for place in module.strings.get(method, ()))
    for method, cls in (("initialize", "InitializeRequest"), (INITIALIZED, "InitializedNotification")):
        yield from ((method, place) for place in program.uses_of(f"mcp.types.{cls}"))


def _branch_for(name: ast.expr) -> list[ast.stmt]:
    """The statements that run only if a message has this method."""
    test, statement = parent(name), statement_of(name)
    if isinstance(test, ast.Tuple | ast.List | ast.Set) and all(map(_is_of_handshake, test.elts)):
        test = parent(test)
    if isinstance(test, ast.MatchValue) and isinstance(statement, ast.Match) and _is_about_method(statement.subject):
        return next(case.body for case in statement.cases if is_within(name, case))
    if not isinstance(statement, ast.If):
        return []
    if isinstance(test, ast.Call) and last_name(test.func) == "isinstance":
        is_met = not isinstance(parent(test), ast.UnaryOp)
    elif (
        isinstance(test, ast.Compare)
        and isinstance(test.ops[0], ast.Eq | ast.NotEq | ast.In | ast.NotIn)
        and _is_about_method(test)
    ):
        is_met = isinstance(test.ops[0], ast.Eq | ast.In)
    else:
        return []
    if is_met:
        return statement.body
    if test is statement.test and isinstance(statement.body[-1], ast.Return):
        block = block_of(statement)
        return block[block.index(statement) + 1 :]
    return statement.orelse


def _branch_by_flag(program: Program, name: ast.expr) -> list[ast.stmt]:
    """Where the outcome of the comparison is first kept in a variable, or returned."""
    test = parent(name)
    if not isinstance(test, ast.Compare) or not isinstance(test.ops[0], ast.Eq) or not _is_about_method(test):
        return []
    for flag in onward(program, test):
        choice = parent(flag)
        if isinstance(choice, ast.If):
            return choice.body
    return []


def _is_about_method(test: ast.expr) -> bool:
    names = nodes_in(test, ast.Name)
    values = filter(None, (assigned_value(store) for name in names for store in reaching(name)))
    code = " ".join(map(ast.unparse, (test, *values)))
    # A `method_name` is as likely to be of a class, such as Ruby's constructor.
    is_about_protocol = module_of(test).has_word(sdk.PACKAGE, "jsonrpc")
    return "method" in code if is_about_protocol else bool(re.search(r"method\b", code))


def _is_of_handshake(method: ast.expr) -> bool:
    """A list with other methods as well exempts them from a check, and those clients then fail safely."""
    return string_of(method) in ("initialize", INITIALIZED)


def _answers_it(program: Program, use: ast.expr) -> bool:
    """A project's own implementation of the protocol is not the SDK's concern."""
    function = function_of(use)
    if not function:
        return False
    for reached in reach(program, function, surely=True):
        for node in own_nodes(reached):
            if isinstance(node, ast.Dict) and "serverInfo" in map(string_of, node.keys):
                return True
    return False


def _handlers(program: Program) -> Iterator[tuple[str, ast.AST, bool]]:
    for name in program.uses_of("mcp.types.InitializedNotification"):
        slot = parent(name)
        if isinstance(slot, ast.Subscript) and not is_load(slot) and not module_of(name).is_test:
            yield INITIALIZED, slot, True
    for entry in entries(program):
        if entry.method == INITIALIZED:
            yield INITIALIZED, entry.registration, _changes_anything(program, own_nodes(entry.function))
        elif entry.method in INSTEAD and (kept := list(_kept_by(program, entry.function))):
            yield entry.method, entry.function, any(_steers(program, place) for place in kept)


def _kept_by(program: Program, handler: Callable) -> Iterator[ast.expr]:
    """The variables and attributes in which the handler leaves something."""
    for function in reach(program, handler, surely=True):
        for node in own_nodes(function):
            changed = changed_object(node)
            if isinstance(node, ast.Name) and not is_load(node) and not is_local(node):
                yield node
            elif changed and not is_fresh(program, changed):
                yield node if isinstance(node, ast.Attribute | ast.Subscript) else changed


def _steers(program: Program, kept: ast.expr) -> bool:
    """Whether code outside the handlers for these messages branches on it or loops over it."""
    key = None
    while not isinstance(kept, ast.Name | ast.Attribute) and (holder := holder_of(kept)):
        key, kept = string_of(getattr(kept, "slice", None)), holder
    starts = [entry.function for entry in entries(program) if entry.method in (*INSTEAD, "resources/unsubscribe")]
    own = reach(program, *starts, surely=True)
    for read in program.mentions(last_name(kept)):
        if module_of(read).is_test or function_of(read) in own:
            continue
        if key and string_of(getattr(parent(read), "slice", None)) not in (key, None):
            continue
        if any(map(_is_condition, onward(program, read))):
            return True
    return False


def _is_condition(use: ast.expr) -> bool:
    statement = statement_of(use)
    head = getattr(statement, "test", None) or getattr(statement, "iter", None)
    return head is not None and not isinstance(statement, ast.Assert) and is_within(use, head)
