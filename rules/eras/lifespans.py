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
    body_of,
    call_of,
    function_of,
    is_none,
    keyword,
    module_of,
    onward,
    parent,
    reach,
    rule,
    statement_of,
    string_of,
    sure_callees,
)

from .. import sdk
from ..usage.arguments import constructor_calls
from ..usage.evidence import is_from_v1
from ..usage.http_usage import http_servings
from ..usage.samples import IMPORT
from ..usage.servers import constructions
from .writes import change_to, changed_object, holder_of, is_set_once


def _lifespans(program: Program) -> list[tuple[ast.keyword, list[Callable]]]:
    given = (keyword(call, "lifespan") for call in (*constructions(program), *constructor_calls(program, sdk.LOWLEVEL)))
    return [(each, program.functions(each.value)) for each in given if each and not module_of(each).is_test]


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
    for store in stores[: None if is_from_v1(program, lifespans[0][0]) else 1]:
        yield Finding(
            store,
            "Over Streamable HTTP, v2 runs the lifespan once for all clients, so they all see what is kept here.",
            "Key it by something that the client sends, or by the authenticated user, unless it may be shared.",
        )
    for given, functions in lifespans:
        if not stores and is_from_v1(program, given) and (not functions or any(_yields(program, f) for f in functions)):
            yield Finding(
                given,
                "Over Streamable HTTP, v2 runs this once for all clients, not once per session.",
                "Check that what it yields can be shared.",
                severity=Severity.WARNING,
            )


def _yields(program: Program, lifespan: Callable) -> bool:
    results = (each for each in body_of(program, lifespan) if isinstance(each, ast.Yield | ast.Return))
    return any(each.value and not is_none(each.value) for each in results)


def _made_for_one_client(program: Program, lifespans: list[Callable]) -> Iterator[ast.Call]:
    """An id, a scratch folder or a database in memory, of which each session had its own."""
    for call in (node for each in lifespans for node in body_of(program, each) if isinstance(node, ast.Call)):
        is_in_memory = any(string_of(each) == ":memory:" for each in call.args)
        if is_in_memory or any(
            name.startswith(("uuid.", "secrets.", "tempfile.")) for name in program.symbols(call.func)
        ):
            yield call


def _stores_in_lifespan(program: Program) -> Iterator[ast.AST]:
    """For each function, the first place where it changes what the lifespan yielded, or a part of that."""
    parts = onward(program, *(each for each in program.attributes("lifespan_context") if not module_of(each).is_test))
    reported = set()
    for part in parts:
        for outer in (parent(part), parent(parent(part) or part)):
            if isinstance(outer, ast.expr) and holder_of(outer) is part and not call_of(outer):
                parts += [each for each in onward(program, outer) if each not in parts]
        store = _store_at(program, part)
        if store and not module_of(store).is_test and function_of(store) not in reported:
            reported.add(function_of(store))
            yield store


def _store_at(program: Program, part: ast.expr) -> ast.AST | None:
    method = parent(part)
    call = call_of(method) if isinstance(method, ast.Attribute) else None
    if call and (functions := sure_callees(program, call)):
        return call if any(_keeps_an_argument(program, each) for each in functions) else None
    change = change_to(part)
    if isinstance(change, ast.Call) and _is_of_a_library(program, changed_object(change) or part):
        return None
    if change and is_set_once(change) and not _has_argument(change):
        return None
    return change


def _is_of_a_library(program: Program, receiver: ast.expr) -> bool:
    """`client.update(...)` and `db.add(...)` send something away, where a container would keep it."""
    kinds = (each.cls for each in program.values(receiver) if isinstance(each, Object))
    return any(isinstance(each, str) and not each.startswith(("builtins.", "collections.")) for each in kinds)


def _keeps_an_argument(program: Program, method: Callable) -> bool:
    """A method that stores only what it has made or fetched itself is taken for a cache."""
    changes = (each for each in body_of(program, method) if isinstance(each, ast.Name) and each.id == "self")
    return any(change and _has_argument(change) for change in map(change_to, changes))


def _has_argument(change: ast.AST) -> bool:
    """Whether what is stored comes from the function's parameters, or is a count."""
    statement = statement_of(change)
    if isinstance(statement, ast.AugAssign):
        return True
    stored = getattr(statement, "value", statement)
    names = (each for each in ast.walk(stored) if isinstance(each, ast.Name) and each.id != "self")
    return any(isinstance(binding, ast.arg) for each in names for binding in bindings(each.id, each))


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
    lifespans = [each for _, functions in _lifespans(program) for each in functions]
    setters = program.attributes("set") if lifespans and program.mentioning("ContextVar") else []
    setters = [each for each in setters if call_of(each) and _is_context_variable(program, each.value)]
    maybe, surely = (set(reach(program, *lifespans, surely=each)) if setters else set() for each in (False, True))
    for setter in (each for each in setters if function_of(each) in maybe):
        severity = None if function_of(setter) in surely else Severity.WARNING
        advice = "Yield it, and read `ctx.request_context.lifespan_context`."
        yield Finding(setter, "On v2 handlers do not see a value that the lifespan sets.", advice, severity=severity)


def _is_context_variable(program: Program, node: ast.expr) -> bool:
    made = (each.node for each in program.origins(node) if isinstance(each, Display))
    return any(isinstance(each, ast.Call) and "ContextVar" in ast.dump(each.func) for each in made)
