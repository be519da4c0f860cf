"""Subclasses that override the server's methods."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import filterfalse

from mcp_migrate.api import (
    AddItem,
    Edit,
    Finding,
    FunctionNode,
    Program,
    Replace,
    assigned_value,
    copy,
    fresh_name,
    function_of,
    imported,
    is_none,
    is_super,
    last_name,
    own_nodes,
    reaching,
    rule,
    walk,
)

from ..templates import template
from ..usage.common_names import ANY, CONTEXT
from ..usage.http_usage import METHODS
from ..usage.servers import servers
from .result_edits import RESULT, rewrites

TAKE_CONTEXT = {"call_tool": 2, "read_resource": 1, "get_prompt": 2}
"""The position of the context in each method's arguments."""
QUESTION = imported("mcp.types", "InputRequiredResult")


@rule(
    "override-signature",
    before="from mcp.server.fastmcp import FastMCP\n\nclass Audited(FastMCP):\n    async def call_tool(self, name, arguments):\n        return await super().call_tool(name, arguments)",
    after="async def call_tool(self, name, arguments, context: Context | None = None):\n    return await super().call_tool(name, arguments, context=context)",
    on_both="override",
)
def override_signature(program: Program) -> Iterator[Finding]:
    """v2 passes more arguments to methods that subclasses override.

    `call_tool`, `read_resource` and `get_prompt` get the context, and the HTTP methods get their settings.
    An override with the old signature fails every request.
    """
    for server in servers(program):
        for name, position in TAKE_CONTEXT.items():
            for method in server.overrides(name):
                if len(method.args.args) <= position + 1 and not method.args.vararg and not _has_context(method):
                    message = "v2 passes the context to this method too."
                    yield Finding(
                        method, message, "Take `context=None`, and pass it on.", _with_context(program, method)
                    )
        for method in (method for name in METHODS for method in server.overrides(name)):
            if not method.args.kwarg and not method.args.kwonlyargs:
                message = "v2 passes the HTTP settings to this method."
                yield Finding(method, message, "Take `**options`, and pass them on.", _with_options(method))


def _has_context(method: FunctionNode) -> bool:
    return any(parameter.arg == "context" for parameter in method.args.args)


def is_super_call(call: ast.Call) -> bool:
    """Whether an override calls the method that it overrides."""
    is_same = getattr(function_of(call), "name", "") == last_name(call.func)
    return is_same and is_super(getattr(call.func, "value", call))


def _super_calls(method: FunctionNode) -> list[ast.Call]:
    return [node for node in walk(method) if isinstance(node, ast.Call) and is_super_call(node)]


def _with_options(method: FunctionNode) -> list[Edit]:
    options = fresh_name("options", method.body[0])
    return [AddItem(method, f"**{options}: {ANY}"), *(AddItem(call, f"**{options}") for call in _super_calls(method))]


def _with_context(program: Program, method: FunctionNode) -> list[Edit]:
    if method.args.kwonlyargs:
        return []
    name = fresh_name("context", method.body[0])
    edits: list[Edit] = [AddItem(method, f"{name}: {CONTEXT} | None = None", before=method.args.kwarg)]
    edits += [AddItem(call, f"context={name}") for call in _super_calls(method)]
    if method.name == "call_tool":
        edits += [edit for value in _own_results(program, method) for edit in _as_result(program, value)]
        if method.returns and last_name(method.returns) != "Any":
            edits.append(Replace(method.returns, f"{RESULT} | {QUESTION}", overrides=True))
    elif method.returns and last_name(method.returns) != "Any" and not isinstance(method.returns, ast.Constant):
        edits.append(Replace(method.returns, f"{copy(method.returns)} | {QUESTION}"))
    return edits


def _own_results(program: Program, method: FunctionNode) -> list[ast.expr]:
    """What an override of `call_tool` returns in v1's shapes, rather than passing on the SDK's result."""
    results = {node for rewrite in rewrites(program) if rewrite.keeps_result for node in rewrite.flow.nodes}
    returned = (node.value for node in own_nodes(method) if isinstance(node, ast.Return) and node.value)
    return [value for value in returned if not _is_always(value, results)]


def _is_always(value: ast.expr, results: set[ast.expr]) -> bool:
    if isinstance(value, ast.Name):
        # A None only holds the place, since it was no result on v1 either.
        given = list(filterfalse(is_none, map(assigned_value, reaching(value))))
        return bool(given) and results.issuperset(given)
    return value in results


def _as_result(program: Program, value: ast.expr) -> list[Edit]:
    if program.must_be(value, "mcp.types.CallToolResult"):
        return []
    if isinstance(value, ast.List | ast.ListComp):
        return [Replace(value, f"{RESULT}(content={copy(value)})")]
    if isinstance(value, ast.Tuple) and len(value.elts) == 2 and isinstance(value.elts[0], ast.List | ast.ListComp):
        content, structured = map(copy, value.elts)
        return [Replace(value, f"{RESULT}(content={content}, structured_content={structured})")]
    return [Replace(value, f"{template('tool_result').helper('tool_result')}({copy(value)})")]
