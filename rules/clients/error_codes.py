"""A timeout and a lost session have new error codes."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Const,
    Finding,
    History,
    Program,
    Replace,
    argument,
    call_taking,
    enclosing,
    imported,
    last_name,
    module_of,
    onward,
    parent,
    rule,
)

from .. import sdk
from ..usage.comparisons import compared_with

OLD_TEXT = "Timed out while waiting for response to "
OLD_CODES: dict[object, str] = {408: "REQUEST_TIMEOUT", 32600: "INVALID_REQUEST"}


@rule(
    "timeout-code",
    before="from mcp import McpError\n\ndef timed_out(error: McpError):\n    return error.error.code == 408",
    after="return error.error.code == REQUEST_TIMEOUT",
    history=History.SUSPECT,
    on_both="error-code",
)
def timeout_code(program: Program) -> Iterator[Finding]:
    """A timeout's error code is now -32001, not 408, and a lost session's is -32600, not 32600.

    The old comparisons are silently false. So is a search for the old text of a timeout.
    """
    for number in _codes(program):
        old = _old_code(program, number)
        if old not in OLD_CODES or _raised_by_project(program, old):
            continue
        name = OLD_CODES[old]
        # In a pattern, a bare name would capture.
        is_pattern = isinstance(parent(number), ast.MatchValue)
        code = f"{imported('mcp', 'types')}.{name}" if is_pattern else imported("mcp.types", name)
        is_only_that = last_name(number) == "REQUEST_TIMEOUT" or program.constants(number) == {old}
        edits = [Replace(number, code)] if is_only_that else []
        yield Finding(number, f"v2 never reports the code {old}.", f"Compare with `mcp.types.{name}`.", edits)
    yield from _searches_for_text(program)


def _codes(program: Program) -> list[ast.expr]:
    """What an error's code is compared with, and the codes that tests simulate for those comparisons."""
    reads = [read for read in program.attributes("code") if _is_error_data(program, read.value)]
    found = [other for use in onward(program, *reads) for other in compared_with(program, use)]
    if not found:
        return []
    for call in program.calls_to(sdk.ERROR_DATA):
        if module_of(call).is_test and (code := argument(call, "code")):
            found.append(code)
    return found


def _is_error_data(program: Program, node: ast.expr) -> bool:
    if program.is_instance(node, sdk.ERROR_DATA):
        return True
    return last_name(node) == "error" and program.is_unknown(node) and bool(program.uses_of(sdk.MCP_ERROR))


def _old_code(program: Program, number: ast.expr) -> object:
    if last_name(number) == "REQUEST_TIMEOUT" and not any(map(program.library.owns, program.symbols(number))):
        return 408
    return next((code for code in OLD_CODES if Const(code) in program.values(number)), None)


def _searches_for_text(program: Program) -> Iterator[Finding]:
    if not program.uses_of(sdk.CLIENT_SESSION):
        return
    for module in program.mentioning("Timed"):
        texts = [text for value, nodes in module.strings.items() if value.startswith("Timed out") for text in nodes]
        if module.is_test and any(map(_is_made, texts)):
            continue  # The test simulates the error, in its own words.
        for text in filter(_looks_for_timeout, texts):
            advice = "Compare the error's code with `mcp.types.REQUEST_TIMEOUT`."
            yield Finding(text, "v2 words a timeout differently.", advice)


def _looks_for_timeout(text: ast.Constant) -> bool:
    """Whether the string is searched for in an error, and can be part of v1's wording."""
    value = str(text.value)
    if _is_made(text) or not (OLD_TEXT.startswith(value) or value.startswith(OLD_TEXT)):
        return False
    return len(value) > len("Timed out") or module_of(text).has_word("McpError", "MCPError")


def _is_made(text: ast.Constant) -> bool:
    """Whether it is a message that the project writes."""
    call = call_taking(text)
    if call and last_name(call.func)[:1].isupper():
        return True
    return isinstance(parent(text), ast.JoinedStr) or enclosing(text, ast.Raise) is not None


def _raised_by_project(program: Program, code: object) -> bool:
    given = [argument(call, "code") for call in program.calls_to(sdk.ERROR_DATA) if not module_of(call).is_test]
    return any(number and Const(code) in program.values(number) for number in given)
