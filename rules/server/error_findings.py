"""The findings about error text that a server would lose."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Edit,
    Failure,
    Finding,
    Origin,
    Program,
    Remove,
    Replace,
    Severity,
    is_within,
    module_of,
    walk,
)

from ..usage.evidence import is_from_v1
from ..usage.handlers import KINDS, handlers_of
from ..usage.servers import Server, servers
from .error_boundary import ANY_CAUSE, lacks_boundary, left_to_boundary, with_boundary
from .error_plan import can_show, mended_at_source
from .lost_text import Loss, is_protocol_error, losses, session_calls
from .own_boundary import Passage, keeps_all_text, passages
from .past_the_server import calls_that_lose_text


def lost_by_tools(program: Program) -> Iterator[Finding]:
    message = 'On v2 the model gets only "Error executing tool", without this message.'
    yield from _findings(program, ("tool",), False, message, "Raise `ToolError`, or a subclass of it.")
    for call, edits in calls_that_lose_text(program).items():
        message = "On v2 the exception from this call lacks the text that the tool raised."
        yield Finding(call, message, "Use the server's `call_tool`, or read the error's `__cause__`.", edits)


def protocol_errors_in_tools(program: Program) -> Iterator[Finding]:
    message = "On v2 an `MCPError` from here fails the request, and the model does not see it."
    advice = "Raise `ToolError`."
    yield from _findings(program, ("tool",), True, message, advice)
    for server in servers(program):
        if is_from_v1(program, server.site) and (calls := session_calls(program, server)):
            yield Finding(calls[0], message, advice, with_boundary(program, server))


def lost_by_resources(program: Program) -> Iterator[Finding]:
    message = "On v2 a client that reads the resource does not get this message."
    return _findings(program, ("resource",), False, message, "Raise `ResourceError`, or a subclass of it.")


def lost_by_prompts(program: Program) -> Iterator[Finding]:
    message = "On v2 a client that asks for the prompt or completion does not get this message."
    return _findings(program, ("prompt", "completion"), False, message, "Raise `MCPError`.")


def lost_from_libraries(program: Program) -> Iterator[Finding]:
    serving = [server for server in servers(program) if any(handlers_of(program, server, kind) for kind in KINDS)]
    if keeps_all_text(program):
        for server in serving:
            yield from _showing_everything(program, server)
        return
    moving = [server for server in serving if is_from_v1(program, server.site) and not module_of(server.site).is_test]
    if moving:
        message = 'Errors from libraries ("Connection refused") no longer reach the model.'
        yield Finding(moving[0].site, message, "To keep them, run `fix --keep-error-text all`.")


def _findings(program: Program, kinds: tuple[str, ...], protocol: bool, message: str, advice: str) -> Iterator[Finding]:
    """One for each place to edit: a `raise`, an exception class, or a server's boundary."""
    if keeps_all_text(program) and not protocol:
        return
    said: set[tuple[Edit, ...]] = set()
    for loss in losses(program):
        if loss.kind not in kinds:
            continue
        failures = [failure for failure in loss.failures if is_protocol_error(program, failure) == protocol]
        for failure in failures:
            edits = tuple(mended_at_source(program).get(failure, ()))
            if edits and edits not in said:
                said.add(edits)
                yield Finding(failure, message, advice, edits)
        yield from _at_the_boundary(program, loss, set(failures), message, advice)


def _at_the_boundary(
    program: Program, loss: Loss, failures: set[Failure], message: str, advice: str
) -> Iterator[Finding]:
    shown, doubtful = [], []
    for failure in left_to_boundary(program, loss.server, loss.kind):
        if failure not in failures:
            continue
        if can_show(program, loss.server, loss.kind, failure):
            shown.append(failure)
        elif failure in loss.reached:
            yield Finding(failure, message, advice)
        else:
            doubtful.append(failure)
    if doubtful:
        yield Finding(
            doubtful[0], _for_all(message, doubtful), f"If a handler gets here: {advice}", severity=Severity.WARNING
        )
    if shown:
        yield Finding(shown[0], _for_all(message, shown), advice, with_boundary(program, loss.server))


def _for_all(message: str, failures: list[Failure]) -> str:
    return f"{message} The same goes for {len(failures) - 1} more." if len(failures) > 1 else message


def _showing_everything(program: Program, server: Server) -> Iterator[Finding]:
    if program.project_of(server.site).origin is Origin.BOTH:
        return
    edits = [edit for kind in KINDS for passage in passages(program, server, kind) for edit in _widened(passage, kind)]
    edits += _unused_methods(program, server, edits)
    if any(lacks_boundary(program, server, kind) for kind in KINDS):
        edits += with_boundary(program, server)
    if edits:
        message = "On v2 the text of this server's exceptions is hidden."
        yield Finding(server.site, message, "Convert them where it calls its handlers.", edits, severity=Severity.ERROR)


def _unused_methods(program: Program, server: Server, edits: list[Edit]) -> list[Edit]:
    """Remove those that only the tests replaced by these edits call."""
    replaced = [edit.node for edit in edits if isinstance(edit, Replace)]
    methods = [method for kind in KINDS for passage in passages(program, server, kind) for method in passage.methods]
    return [
        Remove(method)
        for method in dict.fromkeys(methods)
        if all(is_within(use, replaced) for use in program.attributes(method.name))
    ]


def _widened(passage: Passage, kind: str) -> list[Edit]:
    """Let every exception pass a boundary that picks some."""
    test = passage.test
    if isinstance(test, ast.NamedExpr) and isinstance(test.value, ast.Call) and len(test.value.args) == 1:
        cause = f"{ast.unparse(test.value.args[0])}.__cause__"
        return [Replace(test.value, f"{cause} and {cause}.__cause__" if kind == "prompt" else cause)]
    if (
        test
        and (passage.classes or passage.packages)
        and any(getattr(node, "id", "") == "cause" for node in walk(test))
    ):
        return [Replace(test, ANY_CAUSE)]
    return []
