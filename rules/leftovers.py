"""Whatever else v1's classes and functions had and v2's lack. The generated facts say what that is."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from mcp_migrate.api import Finding, Program, Severity, dotted_strings, remembered, rule

from . import sdk
from .catalogue import RULES
from .clients.auth import PROVIDER
from .usage.arguments import bind
from .usage.constructors import constructor_calls
from .usage.evidence import accesses
from .usage.moving import findings

TRANSPORT = "mcp.client.streamable_http.StreamableHTTPTransport"
REACH_UNNAMED = {
    sdk.SERVER,
    sdk.LOWLEVEL,
    sdk.SERVER_SESSION,
    sdk.CLIENT_SESSION,
    "mcp.client.auth.oauth2.OAuthContext",
}
"""Like the protocol types, these reach code that never names their class."""
GONE_BEFORE_1_30 = (
    (PROVIDER, "initialize"),
    (PROVIDER, "ensure_token"),
    ("mcp.server.auth.middleware.client_auth.ClientAuthenticator", "authenticate"),
)
RULE_FOR = {
    TRANSPORT: "transport-class",
    sdk.LOWLEVEL: "server-internals",
    sdk.SERVER_SESSION: "server-internals",
    sdk.SERVER: "server-internals",
}
ADVICE = {
    "transport-class": "Configure an `httpx2.AsyncClient`, and pass it to `streamable_http_client`.",
    "server-internals": "Use the server's `middleware`, or `add_request_handler`.",
    "removed-member": "It has no twin: use the public API, or code of your own.",
}


@cache
def _covered() -> dict[str, set[str]]:
    """The members and parameters that other rules deal with, by their class or function."""
    found: dict[str, set[str]] = defaultdict(set)
    for other in RULES:
        for owner, names in other.covers.items():
            found[owner].update(names)
    return found


@cache
def _removed_members(cls: str) -> list[str]:
    """Of a class that v2 still has, less what other rules deal with."""
    if not sdk.v2().is_class(cls) or "root" in sdk.v1().fields(cls):
        return []
    gone = sdk.v1().all_members(cls).keys() - sdk.v2().all_members(cls).keys() - {"Meta", "__init__"}
    return sorted(name for name in gone - _covered()[cls] if name not in sdk.renamed_fields())


@cache
def _removed_parameters(owner: str) -> dict[str | None, set[str]]:
    """By method. None stands for the function or the constructor itself."""
    methods: Sequence[str | None] = [None]
    if sdk.v1().is_class(owner):
        methods = [name for name in sdk.v1().members(owner) if name not in sdk.v1().fields(owner)]
    found = {}
    for method in methods:
        old, new = sdk.v1().signature(owner, method), sdk.v2().signature(owner, method)
        if not old or not new:
            continue
        gone = old["parameters"].keys() - new["parameters"] - _covered()[owner]
        if lost := {name for name in gone if not name.startswith("*")}:
            found[None if method == "__init__" else method] = lost
    return found


@remembered
def _in_play(program: Program) -> list[str]:
    """The classes and functions that the project may use, and that lost something."""
    owners = [*sdk.facts("v1")["classes"], *sdk.facts("v1")["functions"]]
    used = (owner for owner in owners if _is_in_play(program, owner))
    return [owner for owner in used if _removed_members(owner) or _removed_parameters(owner)]


def _findings(program: Program, rule: str) -> Iterator[Finding]:
    for owner in _in_play(program):
        if RULE_FOR.get(owner, "removed-member") != rule:
            continue
        for name in filter(program.mentioning, _removed_members(owner)):
            yield from _member_findings(program, owner, name, ADVICE[rule])
        yield from _parameter_findings(program, owner, ADVICE[rule])


def _parameter_findings(program: Program, owner: str, advice: str) -> Iterator[Finding]:
    for method, lost in _removed_parameters(owner).items():
        calls = program.method_calls(owner, method) if method else constructor_calls(program, owner)
        for call in calls:
            given = [name for name in bind(call, owner, method) if name in lost]
            if given:
                yield Finding(call, f"On v2 this no longer takes `{given[0]}`.", advice)


def _member_findings(program: Program, cls: str, name: str, advice: str) -> Iterator[Finding]:
    message = f"`{cls.rpartition('.')[2]}.{name}` does not exist on v2"
    for access in accesses(program, name, cls):
        is_probe = isinstance(access.node, ast.Constant)
        if not (is_probe and _moved_down(cls, name)):
            yield access.finding(f"{message}.", advice)
    for override in _uncalled_overrides(program, cls, name):
        yield Finding(override, f"{message}, so nothing calls this override.", advice)
    for text in _patch_targets(program, cls, name):
        yield Finding(text, f"{message}.", advice)


def _moved_down(cls: str, name: str) -> bool:
    """Whether a subclass has it on v2, where a probe still finds it."""
    classes = sdk.facts("v2")["classes"]
    return any(cls in sdk.v2().lineage(other) and sdk.v2().has_member(other, name) for other in classes)


def _uncalled_overrides(program: Program, cls: str, name: str) -> list[ast.AST]:
    overrides = program.bindings_in(program.subclasses(cls), name)
    if not overrides:
        return []
    reads = [read for read in program.attributes(name) if program.is_instance(read.value, cls)]
    return overrides if all(program.is_member(read, cls) for read in reads) else []


def _patch_targets(program: Program, cls: str, name: str) -> Iterator[ast.Constant]:
    for module in program.mentioning(name):
        for text in dotted_strings(module, name):
            owner, _, last = str(text.value).rpartition(".")
            if last == name and any(getattr(value, "name", "") == cls for value in program.dotted(owner, text)):
                yield text


def _is_in_play(program: Program, owner: str) -> bool:
    return (
        owner in REACH_UNNAMED
        or sdk.is_protocol_type(owner)
        or any(map(program.mentioning, program.library.spellings(owner)))
    )


@rule(
    "server-internals",
    before="from mcp.server import Server\n\nclass Logged(Server):\n    async def _handle_request(self, *args): ...",
    after="async def logged(ctx, call_next):\n    return await call_next(ctx)\n\nserver.middleware.append(logged)",
)
def server_internals(program: Program) -> Iterator[Finding]:
    """The servers' and the server session's internals were rebuilt.

    An override of one is silently never called. Middleware is the supported way to wrap requests.
    """
    return _findings(program, "server-internals")


@rule(
    "transport-class",
    before="from mcp.client.streamable_http import StreamableHTTPTransport\n\nStreamableHTTPTransport(url, headers)",
    after="streamable_http_client(url, http_client=httpx2.AsyncClient(headers=headers))",
)
def transport_class(program: Program) -> Iterator[Finding]:
    """`StreamableHTTPTransport` lost its options, `get_session_id()` and `protocol_version`."""
    return _findings(program, "transport-class")


@rule(
    "removed-member",
    before="from mcp import ClientSession\n\ndef use(session: ClientSession):\n    session.add_response_router(router)",
    after="# No twin.",
)
def removed_member(program: Program) -> Iterator[Finding]:
    """An attribute, method or parameter that v1 had and v2 lacks, and that no other rule knows."""
    yield from _findings(program, "removed-member")
    for cls, name in GONE_BEFORE_1_30:
        if not _is_in_play(program, cls):
            continue
        for access in accesses(program, name, cls):
            yield access.finding(f"`{name}` was removed during 1.x.", ADVICE["removed-member"])


@rule(
    "process-tree",
    before="from mcp.os.win32.utilities import terminate_windows_process",
    after="from mcp.os.win32.utilities import terminate_windows_process_tree",
)
def process_tree(program: Program) -> Iterator[Finding]:
    """The helpers that end a child process changed. The POSIX one now needs a process that leads its group."""
    yield from findings(program, "process-tree")
    for call in program.calls_to("mcp.os.posix.utilities.terminate_posix_process_tree"):
        yield Finding(
            call,
            "On v2 this only works on a process that leads its group.",
            "Start it with `start_new_session=True`.",
            severity=Severity.WARNING,
        )
