"""Which transports a call of `run()` can choose, going by its argument and by the conditions around it."""

from __future__ import annotations

import ast

from mcp_migrate.api import Program, argument, bindings, conditions, function_of, module_of, reaching, string_of

from .. import sdk

STDIO, SSE, STREAMABLE = TRANSPORTS = ("stdio", "sse", "streamable-http")


def transports_of(program: Program, call: ast.Call | None) -> list[str]:
    """One is left out only on proof. Without a call, someone else passes the argument."""
    if call and not call.args and not call.keywords:
        return [STDIO]
    chosen = argument(call, "transport", 0) if call else None
    if not chosen:
        return list(TRANSPORTS)
    possible = program.constants(chosen)
    candidates = [name for name in TRANSPORTS if possible is None or name in possible]
    return [name for name in candidates if can_run(program, chosen, chosen, name)]


def can_run(program: Program, node: ast.AST, chosen: ast.expr, transport: str) -> bool:
    """Whether the conditions around `node` let it run when `chosen` is that transport."""
    return all(outcome(program, test, chosen, transport) in (None, wanted) for test, wanted in conditions(node))


def outcome(program: Program, test: ast.expr, chosen: ast.expr, transport: str) -> bool | None:
    """What a comparison gives when `chosen` is that transport. None if that does not decide it."""
    if not isinstance(test, ast.Compare) or len(test.ops) > 1 or not _is_same(program, test.left, chosen):
        return None
    operator, other = test.ops[0], test.comparators[0]
    if isinstance(operator, ast.Eq | ast.NotEq) and string_of(other):
        return (string_of(other) == transport) == isinstance(operator, ast.Eq)
    if isinstance(operator, ast.In | ast.NotIn) and isinstance(other, ast.Tuple | ast.List | ast.Set):
        listed = [string_of(element) for element in other.elts]
        if None not in listed:
            return (transport in listed) == isinstance(operator, ast.In)
    return None


def _is_same(program: Program, first: ast.expr, second: ast.expr) -> bool:
    """Whether the two expressions of one function have one value."""
    if isinstance(first, ast.Attribute) and isinstance(second, ast.Attribute) and first.attr == second.attr:
        return is_settled(program, first.attr) and _is_same(program, first.value, second.value)
    if isinstance(first, ast.Name) and isinstance(second, ast.Name) and first.id == second.id:
        return bindings(first.id, first) == bindings(second.id, second) and reaching(first) == reaching(second)
    return False


def is_settled(program: Program, attribute: str) -> bool:
    """Whether only constructors assign an attribute of that name. Tests and the SDK's `settings` do not count."""
    for store in program.stores(attribute):
        if module_of(store).is_test or program.is_instance(store.value, sdk.SETTINGS):
            continue
        function = function_of(store)
        if not function or function.name not in ("__init__", "__post_init__"):
            return False
    return True
