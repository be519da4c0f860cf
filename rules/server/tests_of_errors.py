"""Tests that expect the text of an accidental exception."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterator

from mcp_migrate.api import (
    Edit,
    Finding,
    History,
    Program,
    Replace,
    argument,
    assigned_targets,
    copy,
    enclosing,
    expectations_around,
    fresh_name,
    function_of,
    imported,
    keyword,
    last_name,
    literal,
    own_nodes,
    parent,
    reach,
    rule,
    string_of,
    walk,
)

from .. import sdk
from ..usage.handlers import tools_named
from ..usage.samples import SERVER
from .own_boundary import keeps_all_text
from .tests_of_output import TEST


@rule(
    "error-text-in-test",
    before=SERVER
    + "@mcp.tool()\ndef tide(port: str):\n    return int(port)\n\n"
    + TEST
    + 'from server import mcp\n\nasync def test():\n    with pytest.raises(Exception, match="invalid literal"):\n        await mcp.call_tool("tide", {"port": "x"})',
    after='with pytest.raises(Exception) as failure:\n    await mcp.call_tool("tide", {"port": "x"})\nassert "invalid literal" in str(failure.value.__cause__)',
    history=History.FROM_V1,
)
def error_text_in_test(program: Program) -> Iterator[Finding]:
    """A test that expects the text of an accidental exception from a tool fails, since v2 hides that text.

    The fix looks for the text in the error's `__cause__`.
    """
    if keeps_all_text(program):
        return
    message = "On v2 the text of an exception that the tool does not raise itself is hidden."
    advice = "Look at the error's `__cause__`, or migrate with `--keep-error-text all`."
    for cls in (sdk.SERVER, sdk.TOOL_MANAGER):
        for call in program.method_calls(cls, "call_tool"):
            for expectation in expectations_around(call):
                expected = argument(expectation, "match", 1)
                if expected and _is_accidental(program, call, string_of(expected)):
                    yield Finding(expected, message, advice, _matching_the_cause(expectation, expected))


def _is_accidental(program: Program, call: ast.Call, text: str | None) -> bool:
    """Whether the text can only come from an exception that none of the project's statements words."""
    name = argument(call, "name", 0)
    tools = [function for tool in tools_named(program, name) for function in tool.functions] if name else []
    if not tools or not text or re.search("(?i)error executing|validation|required|should be", text):
        return False
    for function in reach(program, *tools):
        for node in own_nodes(function):
            if isinstance(node, ast.Raise | ast.Assert) and _may_say(node, text, call):
                return False
    return True


def _may_say(failure: ast.Raise | ast.Assert, text: str, call: ast.Call) -> bool:
    if isinstance(failure, ast.Raise) and not failure.exc:
        return False
    if enclosing(failure, ast.ExceptHandler):
        return True  # It may pass on the words of what it caught.
    return not _is_given_to_a_mock(text, function_of(call) or call)


def _is_given_to_a_mock(text: str, test: ast.AST) -> bool:
    errors = (node for node in walk(test) if isinstance(node, ast.Call) and _is_side_effect(node))
    return any(text in (string_of(given) or "") for error in errors for given in error.args)


def _is_side_effect(error: ast.Call) -> bool:
    """Of a built-in class, since the project's own may be among those that are shown."""
    holder = parent(error)
    names = [holder.arg] if isinstance(holder, ast.keyword) else map(last_name, assigned_targets(error))
    return "side_effect" in names and hasattr(builtins, last_name(error.func))


def _matching_the_cause(expectation: ast.Call, expected: ast.expr) -> list[Edit]:
    """For `with pytest.raises(..., match=text):` alone."""
    item, statement = parent(expectation), enclosing(expectation, ast.With)
    if not isinstance(item, ast.withitem) or not statement or last_name(expectation.func) != "raises":
        return []
    text = string_of(expected) or ""
    if item.optional_vars or len(statement.items) > 1 or not keyword(expectation, "match"):
        return []
    name = fresh_name("failure", statement)
    cause = f"str({name}.value.__cause__)"
    is_plain = re.fullmatch(r"[\w ,:'/-]+", text)
    test = f"{literal(text)} in {cause}" if is_plain else f"{imported('re')}.search({copy(expected)}, {cause})"
    others = [copy(given) for given in expectation.args]
    head = f"with {copy(expectation.func)}({', '.join(others)}) as {name}:"
    body = "\n".join(f"    {copy(inner)}" for inner in statement.body)
    return [Replace(statement, f"{head}\n{body}\nassert {test}")] if len(expectation.keywords) == 1 else []
