"""Which `def` handlers fail on a worker thread, and which race for what they share."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    VALIDATORS,
    Callable,
    Finding,
    Program,
    Severity,
    ancestors,
    argument,
    call_of,
    decorator_names,
    last_name,
    module_of,
    own_nodes,
    reach,
    remembered,
    span,
    string_of,
)

from ..usage.evidence import is_from_v1
from ..usage.handlers import Handler, handlers, registrations_of
from .def_handlers import is_wrapped_for_loop, plain_functions
from .on_loop import keep_on_loop, wrap
from .sharing import shared_by
from .thread_bound import bound_to_thread, fails_on_thread
from .writes import changed_object, is_local, root_of

ADVICE = "Make it `async def`, which keeps it on the event loop."
WRAP_IT = "Register it through an `async def` wrapper, which keeps it on the event loop."
NO_HANDLERS = {"property", "cached_property", "setter", "command", "callback", "contextmanager", *VALIDATORS}


def bound_handlers(program: Program) -> Iterator[Finding]:
    for handler, function in plain_functions(program):
        what = bound_to_thread(program, function)
        if not what:
            continue
        is_sure = is_from_v1(program, function) or fails_on_thread(program, function)
        yield Finding(
            _place(handler, function),
            f"On v2 this {handler.kind} runs on a worker thread, but it uses {what}.",
            ADVICE,
            keep_on_loop(program, handler, function),
            safe=is_sure,
            severity=None if is_sure else Severity.WARNING,
        )


def racing_handlers(program: Program) -> Iterator[Finding]:
    ported = []
    reported = set()
    for handler, function in plain_functions(program):
        place = _place(handler, function)
        if module_of(handler.registration).is_test or (handler.registration, place) in reported:
            continue
        if not is_from_v1(program, function):
            ported.append((handler, function))
            continue
        shared = shared_by(program, function)
        if not shared or bound_to_thread(program, function):
            continue
        reported.add((handler.registration, place))
        message = f"On v2 calls of this {handler.kind} run side by side on threads, and may share `{_shown(shared)}`."
        yield Finding(
            place, message, ADVICE if place is function else WRAP_IT, keep_on_loop(program, handler, function)
        )
    yield from _unlocked_changes(program, ported)
    yield from _untraced_registrations(program)


def _place(handler: Handler, function: Callable) -> ast.AST:
    return handler.given if handler.given and len(handler.functions) > 1 else function


def _shown(node: ast.AST) -> str:
    if isinstance(node, ast.Global | ast.Nonlocal):
        return node.names[0]
    named = changed_object(node) or node
    return getattr(named, "name", "") or span(named).text.partition("\n")[0]


def _unlocked_changes(program: Program, plain: list[tuple[Handler, Callable]]) -> Iterator[Finding]:
    """One finding for a project, whose fix covers every handler that may share something."""
    reached = reach(program, *(function for _, function in plain), surely=True)
    nodes = (node for function in reached if not module_of(function).is_test for node in own_nodes(function))
    change = next((node for node in nodes if _changes_shared(program, node) and not _is_locked(node)), None)
    if not change:
        return
    edits = []
    for handler, function in plain:
        if shared_by(program, function) and not bound_to_thread(program, function):
            edits += keep_on_loop(program, handler, function)
    if edits:
        message = "On v2, `def` handlers run side by side on threads, and they make this change without a lock."
        yield Finding(change, message, "Guard it with a lock, or make those handlers `async def`.", edits)


def _changes_shared(program: Program, node: ast.AST) -> bool:
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        return not is_local(node.target)
    changed = _written_file(node) or changed_object(node)
    root = root_of(changed) if changed else None
    if not isinstance(root, ast.Name) or is_local(root):
        return False
    return any(isinstance(binding, ast.Name) for binding in program.definitions(root))


def _written_file(node: ast.AST) -> ast.expr | None:
    if not isinstance(node, ast.Call):
        return None
    if isinstance(node.func, ast.Attribute) and node.func.attr in ("write_text", "write_bytes"):
        return node.func.value
    if last_name(node.func) == "open" and "w" in (string_of(argument(node, "mode", 1)) or ""):
        return argument(node, "file", 0)
    return None


def _is_locked(node: ast.AST) -> bool:
    blocks = (outer for outer in ancestors(node) if isinstance(outer, ast.With))
    return any("lock" in span(item.context_expr).text.lower() for block in blocks for item in block.items)


def _untraced_registrations(program: Program) -> Iterator[Finding]:
    """Where the model cannot tell which function is registered, one that the project never calls itself may be."""
    for handler in handlers(program):
        given = handler.given
        if not given or handler.functions or handler.kind == "completion":
            continue
        if module_of(given).is_test or not is_from_v1(program, given) or is_wrapped_for_loop(program, handler):
            continue
        if suspect := _uncalled_sharer(program):
            message = f"On v2 a `def` that is registered here, such as `{suspect.name}`, runs on parallel threads."
            yield Finding(given, message, WRAP_IT, wrap(program, handler))


@remembered
def _uncalled_sharer(program: Program) -> ast.FunctionDef | None:
    for module in program.modules:
        if module.is_test:
            continue
        for function in module.nodes(ast.FunctionDef):
            if _may_be_handler(program, function) and shared_by(program, function):
                return function
    return None


def _may_be_handler(program: Program, function: ast.FunctionDef) -> bool:
    if function.name.startswith("_") or function.name == "main" or function in registrations_of(program):
        return False
    if decorator_names(function) & NO_HANDLERS:
        return False
    if not any(isinstance(node, ast.Return) and node.value for node in own_nodes(function)):
        return False
    mentions = [node for node in program.mentions(function.name) if not module_of(node).is_test]
    return not mentions or not all(map(call_of, mentions))
