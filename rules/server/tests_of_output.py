"""Tests that pinned what the SDK wrote, or the requirement on it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mcp_migrate.api import (
    FUNCTIONS,
    Finding,
    History,
    Program,
    Severity,
    bindings,
    enclosing,
    function_of,
    last_name,
    module_of,
    parent,
    rule,
    string_of,
    walk,
)

from ..usage.handlers import handlers
from ..usage.samples import SERVER

SERVER_METHODS = ("call_tool", "read_resource", "get_prompt", "list_tools", "_tool_manager", "func_metadata")
TEST = "# test_server.py\n"
CALLING_TEST = (
    f'{SERVER}mcp.add_tool(tide)\n\n{TEST}async def test():\n    result = await mcp.call_tool("tide", {{}})\n    '
)


def _expected_texts(program: Program, pattern: str, *words: str, having: str = "") -> Iterator[ast.Constant]:
    """The strings of this form that tests assert on, in the test files with one of the words and a match of `having`."""
    wanted = re.compile(pattern)
    tests = {module for word in words for module in program.mentioning(word) if module.is_test}
    for module in tests:
        if not re.search(having, module.file.text):
            continue
        for text in filter(wanted.search, module.strings):
            yield from filter(_is_expected, module.strings[text])


def _is_expected(text: ast.Constant) -> bool:
    if enclosing(text, ast.Assert):
        return True
    call = enclosing(text, ast.Call)
    return bool(call and re.match(r"assert[A-Z]|raises", last_name(call.func)))


def _through_server(program: Program, pattern: str) -> Iterator[ast.Constant]:
    if not handlers(program) and not program.mentioning("func_metadata"):
        return
    for node in _expected_texts(program, pattern, *SERVER_METHODS):
        if any(map(_goes_to_server, walk(function_of(node) or node))):
            yield node


def _goes_to_server(node: ast.AST) -> bool:
    """A function that the test defines itself, such as a model's stand-in, only shares the name."""
    if last_name(node) not in SERVER_METHODS:
        return False
    found = bindings(node.id, node) if isinstance(node, ast.Name) else []
    return not any(isinstance(binding, FUNCTIONS) and function_of(binding) for binding in found)


@rule(
    "json-text",
    before=CALLING_TEST + "assert '\"height\": 3' in result.content[0].text",
    after='assert json.loads(result.content[0].text)["height"] == 3',
    history=History.FROM_V1,
)
def json_text(program: Program) -> Iterator[Finding]:
    """From 2.4, dicts and models are sent as compact JSON. A test on the indented text fails."""
    dumps_itself = any(not module.is_test for module in program.mentioning("dumps"))
    for node in _through_server(program, r'"\w+": \S'):
        is_own_input = any(not enclosing(twin, ast.Assert) for twin in module_of(node).strings[str(node.value)])
        if isinstance(parent(node), ast.Compare) and not is_own_input:
            yield Finding(
                node,
                "From 2.4 the SDK writes JSON without spaces.",
                "Parse the text, and compare the data.",
                severity=Severity.WARNING if dumps_itself else None,
            )


@rule(
    "schema-titles",
    before=CALLING_TEST + 'assert tool.inputSchema["title"] == "tideArguments"',
    after='assert "port" in tool.input_schema["properties"]',
    history=History.FROM_V1,
)
def schema_titles(program: Program) -> Iterator[Finding]:
    """From 2.4, tool schemas have no generated titles. A test that expects them fails."""
    for node in _through_server(program, r"^title$"):
        holder = parent(node)
        in_schema = isinstance(holder, ast.Dict) and {"type", "properties"} & set(map(string_of, holder.keys))
        statement = enclosing(node, ast.Assert)
        if (
            (in_schema or isinstance(holder, ast.Subscript))
            and statement
            and re.search(r"(?i)schema|parameters", ast.unparse(statement))
            and not re.search(r"properties.\]\[.title.\]", ast.unparse(statement))
        ):
            yield Finding(
                node,
                "From 2.4 the SDK leaves generated titles out of schemas.",
                "Compare the schema without its titles.",
            )


@rule(
    "small-conversions",
    before=CALLING_TEST + 'assert block.mimeType == "image/jpg"',
    after='assert block.mime_type == "image/jpeg"',
    severity=Severity.WARNING,
    history=History.FROM_V1,
)
def small_conversions(program: Program) -> Iterator[Finding]:
    """From 2.4 some details of the output differ, which only tests notice.

    `image/jpg` and `audio/mp3` became `image/jpeg` and `audio/mpeg`, and argument errors omit `input_value`.
    """
    for node in _through_server(program, r"^(image/jpg|audio/mp3)$|input_value="):
        yield Finding(
            node,
            "From 2.4 the SDK no longer produces this text.",
            "Expect `image/jpeg`, `audio/mpeg`, or an error without the value.",
        )


@rule(
    "bearer-challenge",
    before="from mcp.server.auth.settings import AuthSettings\n\nauth = AuthSettings()\n\n"
    + TEST
    + 'assert \'error="invalid_token"\' in reply.headers["WWW-Authenticate"]',
    after="assert reply.status_code == 401",
    severity=Severity.WARNING,
    history=History.FROM_V1,
)
def bearer_challenge(program: Program) -> Iterator[Finding]:
    """From 2.4, the challenge to a request without a token has no `error="invalid_token"`."""
    if not program.uses_of("mcp.server.auth.settings.AuthSettings"):
        return
    for node in _expected_texts(program, "invalid_token", "invalid_token"):
        if "Bearer " not in ast.dump(function_of(node) or node):
            yield Finding(
                node, "From 2.4 a request without a token is not told `invalid_token`.", "Expect the 401 alone."
            )


@rule(
    "requirement-in-test",
    before=TEST + 'def test(pyproject):\n    assert "mcp>=1.2,<2" in pyproject["dependencies"]',
    after='assert "mcp>=2.3,<3" in pyproject["dependencies"]',
    history=History.FROM_V1,
)
def requirement_in_test(program: Program) -> Iterator[Finding]:
    """A test that guards the old requirement on `mcp` fails once that changes.

    Whether the guard should now hold the project below 3, or go, is the maintainer's choice.
    """
    reported = set()
    old_bounds = r"< ?2(\.0)*\b|^[12]\.\d+(\.\d+)?$|mcp\S*[>=~]= ?1\."
    names_sdk = r"""["'^]mcp(?![\w-])"""
    for node in _expected_texts(program, old_bounds, "pyproject", "requirements", "requires", having=names_sdk):
        function = function_of(node)
        if not function or function in reported:
            continue
        parts = walk(function)
        if any(re.match(r"\^?mcp(?![\w-])", string_of(part) or "") for part in parts):
            reported.add(function)
            can_bow_out = any(isinstance(part, ast.Return) for part in parts)
            severity = Severity.WARNING if can_bow_out else None
            yield Finding(
                node, "This test expects the v1 requirement on `mcp`.", "Make it expect the new one.", severity=severity
            )
