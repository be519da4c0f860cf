"""The ways from a request to a question, and what speaks against taking them more than once.

A 2026-07-28 client answers by repeating its request, so all that leads to a question runs again.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mcp_migrate.api import (
    Callable,
    Program,
    ancestors,
    call_of,
    callees,
    caught_classes,
    closure,
    function_of,
    handlers_around,
    is_within,
    last_name,
    module_of,
    own_nodes,
    parent,
    reach,
    remembered,
    statement_of,
    steps_of,
    string_of,
    sure_callees,
    uses,
    walk,
    wrappers,
)

from .. import sdk
from ..usage.servers import servers
from .effects import first_change, is_forwarding
from .entries import Entry, entries
from .libraries import VARYING, is_among
from .order import is_awaited, run_before
from .writes import changed_object

MAY_ASK = ("tools/call", "prompts/get", "resources/read")
PLAIN_DECORATORS = {"classmethod", "staticmethod", "override", "validate_call", "wraps"}
SPLIT = "Move that after the question, or split the tool into one that prepares and one that asks and acts; then run `fix` again."


class Obstacle(NamedTuple):
    reason: str
    advice: str


@remembered
def entries_reaching(program: Program, question: ast.Call) -> list[Entry]:
    asker = function_of(question)
    if not asker:
        return []
    callers = _callers(program)
    starts: list[Callable] = [asker]
    leading = set(closure(starts, lambda function: callers.get(function, ())))
    return [entry for entry in entries(program) if entry.function in leading]


@remembered
def _callers(program: Program) -> dict[Callable, set[Callable]]:
    """Each function that a request can reach, with those that run it."""
    found: dict[Callable, set[Callable]] = {entry.function: set() for entry in entries(program)}
    for function in reach(program, *found):
        called = (callee for step in steps_of(program, function) for callee in callees(program, step))
        for callee in (*wrappers(program, function), *called):
            found.setdefault(callee, set()).add(function)
    return found


@remembered
def reached_by(program: Program, function: Callable) -> dict[Callable, None]:
    return dict.fromkeys(reach(program, function))


@remembered
def points_to(program: Program, question: ast.Call) -> list[ast.Call]:
    """The question, and each call that is under way while it is asked."""
    callers = _calls_under(program, *(entry.function for entry in entries_reaching(program, question)))
    points, seen = [question], {question}
    for point in points:
        if owner := _owner(point):
            around = (node for wrapper in wrappers(program, owner) for node in own_nodes(wrapper))
            forwarding = [node for node in around if isinstance(node, ast.Call) and is_forwarding(node)]
            fresh = [call for call in (*callers.get(owner, ()), *forwarding) if call not in seen]
            points += fresh
            seen.update(fresh)
    return points


@remembered
def _calls_under(program: Program, *starts: Callable) -> dict[Callable, list[ast.Call]]:
    """Each function that these reach, with the calls in their reach that run it."""
    found: dict[Callable, list[ast.Call]] = {}
    for function in reach(program, *starts):
        for step in steps_of(program, function):
            called = callees(program, step)
            if called and isinstance(step, ast.Call) and not is_forwarding(step):
                for callee in called:
                    found.setdefault(callee, []).append(step)
    return found


def _owner(point: ast.Call) -> Callable | None:
    return next((outer for outer in ancestors(point) if isinstance(outer, Callable)), None)


def obstacle_to_rounds(program: Program, question: ast.Call) -> Obstacle | None:
    """Why the handlers that get here cannot be run again up to the question. None if they can."""
    for entry in entries_reaching(program, question):
        if entry.method not in MAY_ASK:
            return Obstacle(f"The protocol lets no `{entry.method}` handler ask.", "Ask from a tool instead.")
    points = points_to(program, question)
    if unseen := next(_unseen_ways(program, question, points), None):
        reason = f"Asking them runs the handler again, and it is not clear what leads to {_quoted(unseen)}."
        return Obstacle(reason, "Ask through a `Resolve(...)` parameter of each tool.")
    for point in (*points, *_overriding_calls(program)):
        if obstacle := _obstacle_at(program, point, point is question):
            return obstacle
    return None


def _unseen_ways(program: Program, question: ast.Call, points: list[ast.Call]) -> Iterator[ast.AST]:
    """The calls that may lead to the question too, from code that has not been looked at."""
    for point in points:
        if program.symbols(point.func):
            yield point
        owner = _owner(point)
        if not owner:
            continue
        for reference, _ in program.references(owner):
            call = call_of(reference)
            if call and call not in points and not module_of(call).is_test and may_run(program, function_of(call)):
                yield call
    names = {getattr(entry.function, "name", "") for entry in entries_reaching(program, question)}
    for call in program.method_calls(sdk.SERVER, "call_tool"):
        is_in_handler = function_of(call) in _callers(program)
        if is_in_handler and (not call.args or string_of(call.args[0]) in (None, *names)):
            yield call


@remembered
def _overriding_calls(program: Program) -> list[ast.Call]:
    """`super().call_tool(...)` in a subclass of the server, around which every round passes."""
    overrides = (method for server in servers(program) for method in server.overrides("call_tool"))
    calls = (node for method in overrides for node in own_nodes(method) if isinstance(node, ast.Call))
    return [call for call in calls if last_name(call.func) == "call_tool" and not module_of(call).is_test]


def may_run(program: Program, function: Callable | None, seen: frozenset[Callable] = frozenset()) -> bool:
    """False only for an inner function that nothing uses. Any other can be looked up by its name."""
    if function is None or function_of(function) is None or getattr(function, "decorator_list", None):
        return True
    if isinstance(parent(function), ast.ClassDef):
        return True
    for reference, _ in program.references(function):
        user = function_of(reference)
        if not call_of(reference) or (user not in seen and may_run(program, user, seen | {function})):
            return True
    return False


def _obstacle_at(program: Program, point: ast.Call, is_question: bool) -> Obstacle | None:
    function = _owner(point)
    if not is_awaited(point) and (is_question or not _is_plain_call(program, point)):
        reason = f"{_quoted(point)} is not awaited on the spot, so the question may come when the call is over."
        return Obstacle(reason, "Await the question in the tool itself; then run `fix` again.")
    if function and (decorator := _unknown_decorator(program, function)):
        reason = f"Asking them runs the handler again, and {_quoted(decorator)} is not known to allow that."
        return Obstacle(reason, "Ask through a `Resolve(...)` parameter of the tool.")
    if catcher := _catcher(program, point):
        reason = f"Asking them ends the handler with an exception, which {_quoted(catcher)} would act on."
        return Obstacle(reason, "Catch only `Exception` there; then run `fix` again.")
    before = list(run_before(point))
    if change := first_change(program, before):
        reason = (
            f"Asking them runs the code before the question again, and {_quoted(change)} is not shown to only read."
        )
        return Obstacle(reason, SPLIT)
    if varying := next(_varying(program, before, point), None):
        reason = f"Asking them runs the code before the question again, and {_quoted(varying)} differs each time."
        return Obstacle(reason, SPLIT)
    return None


def _catcher(program: Program, point: ast.Call) -> ast.AST | None:
    """What around the call would stop, or clean up after, an exception that is no `Exception`."""
    for handler in handlers_around(point):
        if "builtins.BaseException" in caught_classes(program, handler) and not _is_narrowable(handler):
            return handler
    for outer in ancestors(point):
        for node in _walk(getattr(outer, "finalbody", ())):
            if isinstance(node, ast.Return | ast.Break | ast.Continue):
                return node
        for node in _walk(getattr(outer, "items", ())):
            if last_name(node) == "BaseException":
                return node
    return None


def _walk(pieces: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for piece in pieces:
        yield from walk(piece)


def _is_narrowable(handler: ast.ExceptHandler) -> bool:
    """A fallback that was meant for failures, and not for cleaning up after a cancellation."""
    is_alone = handler.type is None or last_name(handler.type) == "BaseException"
    return is_alone and not any(isinstance(node, ast.Raise) and not node.exc for node in walk(handler))


def _is_plain_call(program: Program, call: ast.Call) -> bool:
    """A call of a `def`, or one that only a name links to the question."""
    if is_forwarding(call):
        return False
    return not any(isinstance(callee, ast.AsyncFunctionDef) for callee in callees(program, call))


def _unknown_decorator(program: Program, function: Callable) -> ast.expr | None:
    registrations = [entry.registration for entry in entries(program)]
    decorators: list[ast.expr] = getattr(function, "decorator_list", [])
    for decorator in decorators:
        named = decorator.func if isinstance(decorator, ast.Call) else decorator
        if decorator not in registrations and last_name(named) not in PLAIN_DECORATORS and not program.functions(named):
            return decorator
    return None


def _varying(program: Program, before: list[ast.AST], point: ast.Call) -> Iterator[ast.Call]:
    """The calls for the time or for chance whose results may get into the question."""
    for call in _walk(before):
        if not isinstance(call, ast.Call) or not _varies(program, call):
            continue
        reads: list[ast.expr] = [call]
        statement = statement_of(call)
        target = statement.targets[0] if isinstance(statement, ast.Assign) else None
        if isinstance(target, ast.Name) and not is_within(point, statement):
            reads = [*uses(target.id, statement)]
        if any(is_within(read, before) and not _is_side_use(read, point) for read in reads):
            yield call


def _is_side_use(value: ast.expr, point: ast.Call) -> bool:
    """Whether it only goes into a log line or a comparison."""
    statement = statement_of(value)
    if any(isinstance(outer, ast.Compare) for outer in ancestors(value)):
        return True
    return isinstance(statement, ast.Expr) and not is_within(point, statement) and not changed_object(statement.value)


def _varies(program: Program, call: ast.Call) -> bool:
    calls = [call]
    if not is_forwarding(call):
        for function in reach(program, *sure_callees(program, call), surely=True):
            returns = [node for node in own_nodes(function) if isinstance(node, ast.Return)]
            calls += [node for node in _walk(returns) if isinstance(node, ast.Call)]
    return any(is_among(name, VARYING) for made in calls for name in program.symbols(made.func))


def _quoted(node: ast.AST) -> str:
    """By its text and function, which stay true when lines move."""
    text = ast.unparse(node).partition("\n")[0]
    if isinstance(node, ast.Call):
        text = f"{ast.unparse(node.func)}(...)"
    owner = function_of(node)
    return f"`{text}` in `{owner.name}`" if owner else f"`{text}`"
