"""The lifespan runs once for a server, and no longer once for each client."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Callable,
    Display,
    Finding,
    History,
    Object,
    Program,
    Severity,
    bindings,
    call_of,
    call_taking,
    function_of,
    is_none,
    keyword,
    module_of,
    onward,
    own_nodes,
    parent,
    reach,
    rule,
    statement_of,
    string_of,
    sure_callees,
    walk,
)

from .. import sdk
from ..usage.constructors import constructor_calls
from ..usage.evidence import is_from_v1
from ..usage.http_transports import STDIO
from ..usage.http_usage import http_servings, transports_seen
from ..usage.samples import IMPORT
from ..usage.servers import constructions
from .writes import change_to, changed_object, holder_of, is_set_once


def _lifespans(program: Program) -> list[tuple[ast.keyword, list[Callable]]]:
    calls = [*constructions(program), *constructor_calls(program, sdk.LOWLEVEL)]
    found = [keyword(call, "lifespan") for call in calls if not module_of(call).is_test]
    return [(given, program.functions(given.value)) for given in found if given]


@rule(
    "lifespan-once",
    before=IMPORT
    + 'async def visit(server):\n    yield {}\n\nmcp = FastMCP("tides", lifespan=visit)\n\n'
    + '@mcp.tool()\nasync def login(user: str, ctx):\n    ctx.request_context.lifespan_context["user"] = user\n\n'
    + 'mcp.run("streamable-http")',
    after="# Keep per-client state under a key that the client sends.",
    history=History.SUSPECT,
)
def lifespan_once(program: Program) -> Iterator[Finding]:
    """Over Streamable HTTP the lifespan is entered once, not once per session.

    What it yields is then shared by all clients, so one can read what a handler stored there for another. That is
    an error. Where no handler is seen to store anything it is a warning, and only for a project that comes from v1.
    """
    lifespans = _lifespans(program)
    if not lifespans or not http_servings(program, "streamable_http"):
        return
    stores = list(_stores_in_lifespan(program))
    if is_from_v1(program, lifespans[0][0]):
        stores += [call for _, functions in lifespans for call in _made_for_one_client(program, functions)]
    else:
        stores = stores[:1]
    for store in stores:
        yield Finding(
            store,
            "Over Streamable HTTP, v2 runs the lifespan once for all clients, so they all see what is kept here.",
            "Key it by something that the client sends, or by the authenticated user, unless it may be shared.",
        )
    if stores:
        return
    for given, functions in lifespans:
        may_yield = not functions or any(_yields(function) for function in functions)
        if may_yield and is_from_v1(program, given) and not _is_only_on_stdio(program, given):
            yield Finding(
                given,
                "Over Streamable HTTP, v2 runs this once for all clients, not once per session.",
                "Check that what it yields can be shared.",
                severity=Severity.WARNING,
            )


def _is_only_on_stdio(program: Program, given: ast.keyword) -> bool:
    construction = call_taking(given.value)
    if not construction or program.calls_to(sdk.SESSION_MANAGER):
        return False
    return transports_seen(program, construction) == {STDIO}


def _yields(lifespan: Callable) -> bool:
    results = (node for node in own_nodes(lifespan) if isinstance(node, ast.Yield | ast.Return))
    return any(node.value and not is_none(node.value) for node in results)


def _made_for_one_client(program: Program, lifespans: list[Callable]) -> Iterator[ast.Call]:
    """An id, a scratch folder or a database in memory, of which each session had its own."""
    calls = (node for lifespan in lifespans for node in own_nodes(lifespan) if isinstance(node, ast.Call))
    for call in calls:
        is_unique = any(name.startswith(("uuid.", "secrets.", "tempfile.")) for name in program.symbols(call.func))
        if is_unique or ":memory:" in map(string_of, call.args):
            yield call


def _stores_in_lifespan(program: Program) -> Iterator[ast.AST]:
    """For each function, the first place where it changes what the lifespan yielded, or a part of that."""
    parts = onward(program, *(use for use in program.attributes("lifespan_context") if not module_of(use).is_test))
    reported = set()
    for part in parts:
        for outer in (parent(part), parent(parent(part) or part)):
            if isinstance(outer, ast.expr) and holder_of(outer) is part and not call_of(outer):
                parts += [use for use in onward(program, outer) if use not in parts]
        store = _store_at(program, part)
        if store and not module_of(store).is_test and function_of(store) not in reported:
            reported.add(function_of(store))
            yield store


def _store_at(program: Program, part: ast.expr) -> ast.AST | None:
    method = parent(part)
    call = call_of(method) if isinstance(method, ast.Attribute) else None
    if call and (functions := sure_callees(program, call)):
        return call if any(_keeps_an_argument(function) for function in functions) else None
    change = change_to(part)
    if isinstance(change, ast.Call) and _is_of_a_library(program, changed_object(change) or part):
        return None
    if change and is_set_once(change) and not _has_argument(change):
        return None
    return change


def _is_of_a_library(program: Program, receiver: ast.expr) -> bool:
    """`client.update(...)` and `db.add(...)` send something away, where a container would keep it."""
    classes = (value.cls for value in program.values(receiver) if isinstance(value, Object))
    return any(isinstance(cls, str) and not cls.startswith(("builtins.", "collections.")) for cls in classes)


def _keeps_an_argument(method: Callable) -> bool:
    """A method that stores only what it has made or fetched itself is taken for a cache."""
    selves = (node for node in own_nodes(method) if isinstance(node, ast.Name) and node.id == "self")
    return any(change and _has_argument(change) for change in map(change_to, selves))


def _has_argument(change: ast.AST) -> bool:
    """Whether what is stored comes from the function's parameters, or is a count."""
    statement = statement_of(change)
    if isinstance(statement, ast.AugAssign):
        return True
    stored = getattr(statement, "value", statement)
    names = (node for node in walk(stored) if isinstance(node, ast.Name) and node.id != "self")
    return any(isinstance(binding, ast.arg) for name in names for binding in bindings(name.id, name))


@rule(
    "lifespan-contextvar",
    before="from contextvars import ContextVar\n"
    + IMPORT
    + 'db = ContextVar("db")\n\nasync def lifespan(server):\n    db.set(connect())\n    yield\n\nmcp = FastMCP("tides", lifespan=lifespan)',
    after="async def lifespan(server):\n    yield connect()",
    history=History.SUSPECT,
)
def lifespan_contextvar(program: Program) -> Iterator[Finding]:
    """A context variable that is set in the lifespan is no longer visible in handlers."""
    lifespans = [function for _, functions in _lifespans(program) for function in functions]
    if not lifespans or not program.mentioning("ContextVar"):
        return
    methods = filter(call_of, program.attributes("set"))
    setters = [method for method in methods if _is_context_variable(program, method.value)]
    if not setters:
        return
    maybe = set(reach(program, *lifespans))
    surely = set(reach(program, *lifespans, surely=True))
    message = "On v2 handlers do not see a value that the lifespan sets."
    advice = "Yield it, and read `ctx.request_context.lifespan_context`."
    for setter in setters:
        function = function_of(setter)
        if function in maybe:
            yield Finding(setter, message, advice, severity=None if function in surely else Severity.WARNING)


def _is_context_variable(program: Program, node: ast.expr) -> bool:
    made = (value.node for value in program.origins(node) if isinstance(value, Display))
    return any(isinstance(call, ast.Call) and "ContextVar" in ast.dump(call.func) for call in made)
