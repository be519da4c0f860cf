"""What to say and do about one question that a 2026-07-28 client would not get."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    Callable,
    Finding,
    Program,
    alternatives,
    function_of,
    handlers_around,
    last_name,
    own_nodes,
    parameters,
    parent,
    walk,
)

from .. import sdk
from .effects import builds_request
from .resolvers import ask_by_resolver
from .rounds import ask_in_rounds, helper_for
from .ways import entries_reaching, may_run, obstacle_to_rounds, points_to

BY_HAND = "Ask through a `Resolve(...)` parameter, or return an `InputRequiredResult`."
INSTEAD = {
    "send_ping": "Drop the ping for those clients.",
    "elicit_url": "Return an `InputRequiredResult` with the URL when `ctx.protocol_version` is 2026-07-28 or later.",
}
ERA_TESTS = {"can_send_request", "protocol_version"}


def finding_for(program: Program, question: ast.Call) -> Finding | None:
    if _minds_the_era(program, question):
        return None
    message = f"`{last_name(question.func)}` fails for clients that speak the 2026-07-28 protocol."
    if entries_reaching(program, question):
        return _in_handler(program, question, message)
    if may_run(program, function_of(question)):
        return Finding(question, message, BY_HAND)
    return None


def _in_handler(program: Program, question: ast.Call, message: str) -> Finding:
    if not helper_for(program, question):
        return Finding(question, message, INSTEAD.get(last_name(question.func), BY_HAND))
    if any(_asks_otherwise(program, entry.function) for entry in entries_reaching(program, question)):
        return Finding(question, message, "Ask it in the way that the handler asks its other questions.")
    if obstacle := obstacle_to_rounds(program, question):
        return Finding(question, f"{message} {obstacle.reason}", obstacle.advice)
    edits = ask_by_resolver(program, question) or ask_in_rounds(program, question)
    return Finding(question, message, BY_HAND, edits, late=True)


def _minds_the_era(program: Program, question: ast.Call) -> bool:
    """Whether the code around it was written knowing that some clients cannot be asked this way."""
    asker = function_of(question)
    if asker and builds_request(program, asker):
        return True
    for point in points_to(program, question):
        caught = (cls for handler in handlers_around(point) for cls in alternatives(handler.type))
        if "NoBackChannelError" in map(last_name, caught):
            return True
    return asker is not None and any(_tests_the_era(program, node) for node in own_nodes(asker))


def _tests_the_era(program: Program, node: ast.AST) -> bool:
    if not isinstance(node, ast.Attribute) or node.attr not in ERA_TESTS:
        return False
    is_tested = isinstance(parent(node), ast.Compare | ast.If | ast.UnaryOp | ast.BoolOp | ast.Call)
    return is_tested and program.is_instance(node.value, sdk.CONTEXT, sdk.REQUEST_CONTEXT, sdk.SERVER_SESSION)


def _asks_otherwise(program: Program, handler: Callable) -> bool:
    """A call has one `request_state`, so two ways of asking would overwrite each other's."""
    hints = (node for given in parameters(handler) if given.annotation for node in walk(given.annotation))
    return "Resolve" in map(last_name, hints) or builds_request(program, handler)
