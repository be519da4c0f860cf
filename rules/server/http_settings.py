"""Host, port and the other HTTP settings moved from the constructor to the methods that serve."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mcp_migrate.api import (
    Finding,
    History,
    Program,
    Remove,
    RemoveItem,
    Severity,
    argument,
    assigned_value,
    invocation_of,
    is_load,
    item_of,
    module_of,
    parent,
    remembered,
    rule,
    statement_of,
)

from .. import sdk
from ..usage.early_releases import runs_before
from ..usage.evidence import accesses
from ..usage.http_usage import HOST_CHECK_SINCE, LOOPBACK, SETTINGS, HttpUsage, http_usages
from ..usage.samples import IMPORT
from ..usage.servers import constructions, servers

if TYPE_CHECKING:
    from .http_arguments import Plan

ADVICE = "Pass it to `run()`, `sse_app()` or `streamable_http_app()`, whichever accepts it."
TEST_ADVICE = "They are arguments of `run()` and of the app methods now: pass them, or assert on them, there."


@remembered
def planned(program: Program, usage: HttpUsage) -> tuple[Plan, list[ast.expr]]:
    """With the places in tests that the plan leaves behind."""
    from .http_arguments import plan_for
    from .http_tests import TestUpdate

    plan = plan_for(program, usage)
    if plan.obstacle:
        return plan, []
    tests = TestUpdate(program, usage, plan)
    plan.edits += tests.edits
    return plan, list(dict.fromkeys([*plan.unserved, *tests.left]))


def _advice(program: Program, usage: HttpUsage, plan: Plan) -> str:
    if not plan.obstacle:
        return ADVICE
    advice = f"{ADVICE} There is no fix, since {plan.obstacle}."
    calls = [serving.access for serving in usage.servings if serving.is_http and not module_of(serving.access).is_test]
    if calls:
        advice += f" It is served in {', '.join(dict.fromkeys(module_of(call).path.name for call in calls))}."
    if usage.writes("host") and not runs_before(program, usage.servers[0].site, HOST_CHECK_SINCE):
        advice += " Pass `transport_security` too: with a host that is not loopback, v2 checks no Host header."
    return advice


@rule(
    "ctor-transport",
    before=IMPORT + 'mcp = FastMCP("tides", host="0.0.0.0", port=9000)\nmcp.run("streamable-http")',
    after='mcp = MCPServer("tides")\nmcp.run("streamable-http", host="0.0.0.0", port=9000)',
    covers={sdk.SERVER: SETTINGS},
    on_both="http-settings",
    symptoms=[r"__init__\(\) got an unexpected keyword argument '(host|port|stateless_http|json_response)'"],
)
def ctor_transport(program: Program) -> Iterator[Finding]:
    """HTTP settings moved from the server's constructor to `run()` and the app methods.

    Each call gets the settings that it accepts. That includes `host` for a mounted app, since it decides
    whether the Host header is checked. A value that cannot be written at the call gets there in a variable,
    or in an attribute of the project's own class. Tests that assert on these calls are updated.
    """
    for usage in http_usages(program):
        plan, _ = planned(program, usage)
        # One fix serves all the servers of a usage, but a person has to be told of each.
        together: dict[ast.AST | None, dict[str, ast.AST]] = {}
        for name, place in _given_to_constructors(usage):
            together.setdefault(statement_of(place) if plan.obstacle else None, {}).setdefault(name, place)
        for places in together.values():
            names = ", ".join(f"`{name}`" for name in SETTINGS if name in places)
            first, *_ = places.values()
            message = f"The v2 constructor does not take {names}."
            yield Finding(first, message, _advice(program, usage, plan), plan.edits)


def _given_to_constructors(usage: HttpUsage) -> Iterator[tuple[str, ast.AST]]:
    for name, values in usage.given.items():
        yield from ((name, item_of(value)) for value in values)
    for key, places in usage.unpacked.items():
        yield from ((key, place) for place in places if key)


@rule(
    "settings-out-of-sight",
    before=IMPORT + 'mcp = FastMCP("tides", **load_options())\nmcp.run("sse")',
    after='mcp = MCPServer("tides")\nmcp.run("sse", **load_options())',
    history=History.FROM_V1,
    on_both="http-settings",
)
def settings_out_of_sight(program: Program) -> Iterator[Finding]:
    """Code may count on the server holding its HTTP settings, in a way that the fix cannot follow.

    It passes a mapping whose keys are only known at run time, reaches `settings` by a computed name, or is a
    test that expects the settings in the constructor.
    """
    for usage in http_usages(program):
        for place in usage.unpacked.get(None, [])[:1]:
            message = "This may involve HTTP settings, which the v2 constructor and its `settings` do not have."
            yield Finding(place, message, "Pass any such setting to `run()` or to the app method.")
        for place in planned(program, usage)[1]:
            yield Finding(place, "This test counts on the server holding its HTTP settings.", TEST_ADVICE)


@rule(
    "settings-fields",
    before=IMPORT + 'mcp = FastMCP("tides")\nmcp.settings.port = 9000\nmcp.run("sse")',
    after='mcp = MCPServer("tides")\nmcp.run("sse", port=9000)',
    covers={sdk.SETTINGS: SETTINGS},
    on_both="http-settings",
    symptoms=[r"Settings. object has no (field|attribute)"],
)
def settings_fields(program: Program) -> Iterator[Finding]:
    """`server.settings` no longer has the HTTP settings.

    Reading one raises AttributeError, and assigning one raises ValueError. An assignment becomes an argument of
    the call that serves, or a plain variable where it is conditional or the setting is read elsewhere.
    """
    for usage in http_usages(program):
        from .http_parameters import read_by_callers

        plan, _ = planned(program, usage)
        for name, found in usage.accesses.items():
            message = f"`settings.{name}` does not exist on v2."
            for access in found:
                if plan.obstacle and (edits := read_by_callers(program, name, access.node)):
                    yield Finding(access.node, message, "Take it as a parameter.", edits)
                elif plan.obstacle or access.node in plan.settled:
                    yield Finding(access.node, message, _advice(program, usage, plan), plan.edits)
                else:
                    yield Finding(access.node, message, TEST_ADVICE)
    if servers(program) or not any(map(program.uses_of, (sdk.SERVER, sdk.SETTINGS, sdk.CONTEXT))):
        return
    for name in SETTINGS:
        for access in accesses(program, name, sdk.SETTINGS):
            yield access.finding(f"`settings.{name}` does not exist on v2.", ADVICE)


@rule(
    "settings-host-rebinding",
    before=IMPORT + 'mcp = FastMCP("tides")\nmcp.settings.host = "0.0.0.0"\nmcp.run("sse")',
    after='mcp.run("sse", host="0.0.0.0", transport_security=TransportSecuritySettings(allowed_hosts=[...]))',
    severity=Severity.WARNING,
    history=History.FROM_V1,
    on_both="moot",
)
def settings_host_rebinding(program: Program) -> Iterator[Finding]:
    """From 1.23 on, a host that was set after construction left Host checking on, for loopback names only.

    On v2 the same host would turn the check off. The fix for `settings-fields` keeps it on, so the server
    still refuses other Host headers. Add the names that it is reached by.
    """
    for usage in http_usages(program):
        if "host" in usage.given or "transport_security" in usage.names:
            continue
        for write in usage.writes("host"):
            value = assigned_value(write)
            hosts = program.constants(value) if value else None
            if hosts and not hosts <= set(LOOPBACK) and not runs_before(program, write, HOST_CHECK_SINCE):
                message = "The server listens on this host but, as on v1, only accepts loopback Host headers."
                yield Finding(write, message, "If other machines connect, add their names to `allowed_hosts`.")


@rule(
    "mount-path",
    before=IMPORT + 'mcp = FastMCP("tides")\napp = mcp.sse_app("/")',
    after='mcp = MCPServer("tides")\napp = mcp.sse_app()',
    covers={sdk.SERVER: ["mount_path"], sdk.SETTINGS: ["mount_path"]},
    on_both="same",
)
def mount_path(program: Program) -> Iterator[Finding]:
    """`mount_path` is gone.

    `"/"` and `None` are dropped. Any other prefix has to come from a Starlette `Mount` or from `root_path`,
    which v2 puts before the message endpoint by itself.
    """
    message = "v2 has no `mount_path`."
    advice = "Remove it, and mount the app under that prefix with Starlette's `Mount`."
    for value in filter(None, _mount_paths(program)):
        prefixes = program.constants(value)
        is_default = prefixes and prefixes <= {"/", "", None}
        yield Finding(value, message, advice, [RemoveItem(item_of(value))] if is_default else [])
    for found in accesses(program, "mount_path", sdk.SETTINGS):
        statement = parent(found.node)
        edits = []
        if (
            isinstance(statement, ast.Assign)
            and program.constants(statement.value) == {"/"}
            and not is_load(found.node)
        ):
            edits = [Remove(statement)]
        yield found.finding(message, advice, edits)


def _mount_paths(program: Program) -> Iterator[ast.expr | None]:
    for call in constructions(program):
        yield argument(call, "mount_path")
    for method, position in (("run", 1), ("sse_app", 0), ("run_sse_async", 0)):
        if method == "run" and not servers(program):
            continue
        for made in filter(None, map(invocation_of, program.members(sdk.SERVER, method))):
            yield made.argument("mount_path", position)
