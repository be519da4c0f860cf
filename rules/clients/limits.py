"""What a v2 client refuses that a v1 client took."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Finding,
    History,
    Program,
    Project,
    Severity,
    indirect_calls,
    keyword,
    module_of,
    rule,
)

from ..usage.declared import declarations
from ..usage.mappings import unpacked_keywords
from .callees import may_call_another
from .connections import EVENT_LIMIT, NEW, OLD, SSE, minds_arguments, patches_of
from .streams import NEW_NAME, direct_calls

LIMIT = "max_sse_event_size"
RESULTS = ("call_tool", "read_resource", "get_prompt", "list_tools", "ImageContent", "AudioContent", "b64decode")
MESSAGE = "v2 refuses a message over 1 MiB, such as a screenshot, that arrives as a server-sent event."


@rule(
    "sse-event-cap",
    before="from mcp.client.streamable_http import streamable_http_client\n\nstreamable_http_client(url)",
    after=f"streamable_http_client(url, {LIMIT}={EVENT_LIMIT})",
    severity=Severity.NOTE,
    history=History.FROM_V1,
    on_both="event-limit",
)
def sse_event_cap(program: Program) -> Iterator[Finding]:
    """An HTTP client now fails on a server-sent event over 1 MiB, where v1 had no limit. JSON replies are exempt.

    The limit guards memory, so the fix raises it to 64 MiB and keeps it. `sse_client` has the option from 2.4,
    which needs Python 3.11: a project that admits 3.10 gets a warning. Tests are left alone.
    """
    direct = list(direct_calls(program))
    for call in dict.fromkeys([*direct, *program.calls_to(SSE)]):
        if not _has_default_limit(program, call):
            continue
        is_sse = call in program.calls_to(SSE)
        takers = (SSE, NEW, OLD) if call in direct else (SSE,)
        if is_sse and not _can_require_2_4(program.project_of(call)):
            yield _unfixed(program, call, f"require Python 3.11 and mcp 2.4, and raise `{LIMIT}`")
        elif may_call_another(program, call, *takers):
            yield _unfixed(program, call, f"pass a higher `{LIMIT}` where this calls the SDK's own function")
        else:
            yield _raise_limit(program, call, "sse_client" if is_sse else NEW_NAME)
    for use in (*program.uses_of(SSE), *program.uses_of(NEW)):
        for call in indirect_calls(program, use):
            if _has_default_limit(program, call) and call not in (*program.calls_to(SSE), *program.calls_to(NEW)):
                yield _unfixed(program, call, f"pass a higher `{LIMIT}`, which `sse_client` takes from mcp 2.4")


def _unfixed(program: Program, call: ast.Call, remedy: str) -> Finding:
    """The server decides how large a result is, so it is enough that the project fetches any."""
    fetches = any(not module.is_test for word in RESULTS for module in program.mentioning(word))
    severity = Severity.WARNING if fetches else None
    return Finding(call, MESSAGE, f"If results can be that large, {remedy}.", severity=severity)


def _has_default_limit(program: Program, call: ast.Call) -> bool:
    if module_of(call).is_test or program.tree.advisory:
        return False
    return not keyword(call, LIMIT) and LIMIT not in unpacked_keywords(program, call)


def _raise_limit(program: Program, call: ast.Call, name: str) -> Finding:
    if any(map(minds_arguments, patches_of(program, name))):
        return _unfixed(program, call, f"raise `{LIMIT}` here and in the tests' expectations")
    return Finding(call, MESSAGE, f"Raise `{LIMIT}`.", [AddItem(call, f"{LIMIT}={EVENT_LIMIT}")])


def _can_require_2_4(project: Project) -> bool:
    pythons = [declared.versions for manifest in project.manifests for declared in manifest.pythons]
    return bool(pythons) and all(versions and not versions.admits("3.10", "3.11") for versions in pythons)


@rule(
    "sse-client-floor",
    before=f"# requires mcp>=2.3,<3\nfrom mcp.client.sse import sse_client\n\nsse_client(url, {LIMIT}=None)",
    after="# requires mcp>=2.4,<3",
)
def sse_client_floor(program: Program) -> Iterator[Finding]:
    """`sse_client` takes `max_sse_event_size` from 2.4. On 2.3 the call raises TypeError."""
    for call in program.calls_to(SSE):
        if not keyword(call, LIMIT):
            continue
        project = program.project_of(call)
        for declared in declarations(project):
            if declared.versions and declared.versions.admits("2.0", "2.4"):
                edits = declared.with_versions(">=2.4,<3") if _can_require_2_4(project) else []
                message = f"This admits releases whose `sse_client` has no `{LIMIT}`."
                yield Finding(declared.span, message, "Require `mcp>=2.4,<3`, and Python 3.11.", edits, late=True)
