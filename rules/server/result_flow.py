"""Where the result of a direct tool call goes."""

from __future__ import annotations

import ast
from typing import NamedTuple

from mcp_migrate.api import (
    FUNCTIONS,
    Program,
    assigned_targets,
    assigned_value,
    call_of,
    call_taking,
    conditions,
    enclosing,
    function_of,
    keyword,
    last_name,
    module_of,
    onward,
    own_nodes,
    parent,
    reaching,
    remembered,
    resolved,
)

from .. import sdk
from .past_the_server import TOOL

METADATA = "mcp.server.fastmcp.utilities.func_metadata.FuncMetadata"
LOG_METHODS = {"debug", "info", "warning", "error", "exception"}


class Flow(NamedTuple):
    """Calls whose results meet the same code."""

    calls: list[ast.Call]
    nodes: list[ast.expr]
    """All expressions that get one of the results."""
    old_uses: list[ast.expr]
    """Those of them that are used as a list or a pair."""


@remembered
def flows(program: Program) -> list[Flow]:
    flow_of: dict[ast.expr, Flow] = {}
    for call in _calls(program):
        nodes = _carriers(program, call)
        flow = Flow([call], nodes, [node for node in nodes if _is_old_use(program, node)])
        met = {id(flow_of[node]): flow_of[node] for node in nodes if node in flow_of}
        for other in met.values():
            flow = Flow(
                [*other.calls, *flow.calls],
                list(dict.fromkeys([*other.nodes, *flow.nodes])),
                list(dict.fromkeys([*other.old_uses, *flow.old_uses])),
            )
        flow_of.update(dict.fromkeys(flow.nodes, flow))
    return list({id(flow): flow for flow in flow_of.values()}.values())


def _calls(program: Program) -> list[ast.Call]:
    found = []
    for access in program.attributes("call_tool"):
        call = call_of(access)
        if call and (program.is_instance(access.value, sdk.SERVER) or program.is_member(access, sdk.SERVER)):
            found.append(call)
    if not program.mentioning("convert_result"):
        return found
    for call in (*program.method_calls(sdk.TOOL_MANAGER, "call_tool"), *program.method_calls(TOOL, "run")):
        given = keyword(call, "convert_result")
        if given and program.constants(given.value) != {False}:
            found.append(call)
    return found + program.method_calls(METADATA, "convert_result")


def _carriers(program: Program, call: ast.Call) -> list[ast.expr]:
    """They end where an override hands the result back, since its callers are the SDK or calls in their own right."""
    nodes = onward(program, resolved(program, call))
    overrides = [function_of(node) for node in nodes if is_handed_back(program, node)]
    callers = [call_of(name) or name for method in overrides if method for name, _ in program.references(method)]
    beyond = set(onward(program, *(caller for caller in callers if caller is not call)))
    beyond.update(later for node in nodes if _is_narrowed(node) for later in onward(program, node)[1:])
    return [node for node in nodes if node not in beyond]


def _is_narrowed(node: ast.expr) -> bool:
    """Whether the code knows here which shape it has. It is then rewritten here, so what follows is as it was."""
    return any(tests_for_pair(condition, node) for condition, _ in conditions(node))


def tests_for_pair(test: ast.expr, use: ast.expr) -> bool:
    if not isinstance(use, ast.Name) or not isinstance(test, ast.Call | ast.BoolOp):
        return False
    is_tuple = f"isinstance({use.id}, tuple)"
    return ast.unparse(test) in (is_tuple, f"{is_tuple} and len({use.id}) == 2")


def is_handed_back(program: Program, node: ast.expr) -> bool:
    """Whether an override of the SDK's method returns it."""
    method = function_of(node)
    cls = parent(method) if method else None
    if not isinstance(parent(node), ast.Return) or not method or not isinstance(cls, ast.ClassDef):
        return False
    owners = {"call_tool": {sdk.SERVER, sdk.TOOL_MANAGER}, "run": {TOOL}, "convert_result": {METADATA}}
    return not owners.get(method.name, set()).isdisjoint(program.lineage(cls))


def _is_old_use(program: Program, node: ast.expr) -> bool:
    holder = parent(node)
    if isinstance(holder, ast.Attribute):
        return hasattr(list, holder.attr)
    if _is_narrowed(node):
        return True
    if isinstance(holder, ast.Compare) and isinstance(holder.ops[0], ast.Is | ast.IsNot):
        return False
    if isinstance(holder, ast.Expr | ast.Assert) or is_handed_back(program, node) or _is_only_shown(program, node):
        return False
    targets = assigned_targets(node)
    if targets and all(isinstance(target, ast.Name) for target in targets):
        return False
    taker = call_taking(node)
    if taker and last_name(taker.func) == "isinstance" and taker.args[0] is node:
        return "mcp.types.CallToolResult" not in program.symbols(taker.args[-1])
    return len(onward(program, node)) == 1


def _is_only_shown(program: Program, node: ast.expr) -> bool:
    """In a log, or as text that a test searches."""
    taker = call_taking(node) or enclosing(node, ast.Call)
    is_text = isinstance(parent(node), ast.FormattedValue)
    if taker and last_name(taker.func) in LOG_METHODS and not program.functions(taker.func):
        return is_text or taker is call_taking(node)
    if taker and taker is call_taking(node):
        is_text = last_name(taker.func) in ("str", "repr")
    return is_text and module_of(node).is_test


def holds_only_results(program: Program, flow: Flow) -> bool:
    """Whether nothing else arrives where these results do."""
    results = {resolved(program, call) for call in flow.calls}
    nodes = set(flow.nodes)
    for node in nodes - results:
        sources = _sources(program, node)
        if not sources or not nodes.issuperset(sources):
            return False
    return True


def _sources(program: Program, node: ast.expr) -> list[ast.expr | None]:
    """None stands for one that is unknown."""
    if isinstance(node, ast.Await):
        return [node.value]
    if isinstance(node, ast.Name):
        return [source for binding in reaching(node) for source in _bound_to(program, binding)]
    if not isinstance(node, ast.Call):
        return [None]
    if node.args and resolved(program, node.args[0]) is not node.args[0]:
        return [node.args[0]]
    statements = (statement for function in program.functions(node.func) for statement in own_nodes(function))
    return [statement.value for statement in statements if isinstance(statement, ast.Return)]


def _bound_to(program: Program, binding: ast.AST) -> list[ast.expr | None]:
    function = parent(parent(binding) or binding)
    if not isinstance(binding, ast.arg) or not isinstance(function, FUNCTIONS):
        return [assigned_value(binding)]
    if not all(call_of(reference) for reference, _ in program.references(function)):
        return [None]
    return [invocation.argument_for(function, binding) for invocation in program.invocations(function)]
