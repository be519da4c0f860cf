"""The lifespan runs once for a server, and no longer once for each client."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Callable,
    Display,
    Finding,
    History,
    Program,
    Severity,
    call_of,
    function_of,
    keyword,
    module_of,
    reach,
    rule,
)

from .. import sdk
from ..usage.arguments import constructor_calls
from ..usage.http_usage import http_servings
from ..usage.samples import IMPORT
from ..usage.servers import constructions


def _lifespans(program: Program) -> list[tuple[ast.keyword, list[Callable]]]:
    given = (keyword(call, "lifespan") for call in (*constructions(program), *constructor_calls(program, sdk.LOWLEVEL)))
    return [(each, program.functions(each.value)) for each in given if each and not module_of(each).is_test]


@rule(
    "lifespan-once",
    before=IMPORT + 'mcp = FastMCP("tides", lifespan=lifespan)\nmcp.run("streamable-http")',
    after="# Keep per-client state under a key that the client sends.",
    severity=Severity.WARNING,
    history=History.FROM_V1,
)
def lifespan_once(program: Program) -> Iterator[Finding]:
    """Over Streamable HTTP the lifespan is entered once, not once per session.

    What it yields is then shared by all clients.
    """
    for given, _ in _lifespans(program):
        if http_servings(program, "streamable_http"):
            yield Finding(
                given,
                "Over Streamable HTTP, v2 runs this once for all clients, not once per session.",
                "Check that what it yields can be shared.",
            )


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
