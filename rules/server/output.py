"""What the SDK now makes of a handler's return value, and tests that pinned the old form."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mcp_migrate.findings import Finding, Severity
from mcp_migrate.model.module import last_name, module_of, parent
from mcp_migrate.model.nodes import argument, enclosing, expectations_around, function_of, keyword, string_of
from mcp_migrate.model.program import Program, remembered
from mcp_migrate.model.reach import body_of, reach
from mcp_migrate.registry import History, rule
from mcp_migrate.rewrite.code import block
from mcp_migrate.rewrite.edits import AddItem

from .. import sdk
from ..common_names import ANY
from ..early_releases import STRUCTURED_SINCE, runs_before
from .error_text import keeps_all_text
from .handlers import Handler, handlers, handlers_of
from .samples import SERVER
from .servers import extend, servers

CONTENT_BLOCKS = {
    f"mcp.types.{name}"
    for name in ("TextContent", "ImageContent", "AudioContent", "EmbeddedResource", "ResourceLink", "ContentBlock")
}
SERVER_METHODS = ("call_tool", "read_resource", "get_prompt", "list_tools")
TEST = "# test_server.py\n"
CALLING_TEST = (
    f'{SERVER}mcp.add_tool(tide)\n\n{TEST}async def test():\n    result = await mcp.call_tool("tide", {{}})\n    '
)


def _return_annotations(program: Program) -> Iterator[tuple[Handler, ast.expr]]:
    for handler in handlers(program):
        decided = keyword(handler.registration, "structured_output")
        for function in handler.functions if handler.kind == "tool" and not decided else ():
            if annotation := getattr(function, "returns", None):
                yield handler, annotation


@remembered
def _unwrapping_reads(program: Program) -> list[ast.AST]:
    """Where the project takes `["result"]` out of structured content."""
    reads = (
        (parent(each) for each in program.strings("result"))
        if any(map(program.mentioning, ("structuredContent", "structured_content")))
        else ()
    )
    return [each for each in reads if each and "structured" in ast.dump(each).lower()]


@rule(
    "typing-dict-output",
    before="from typing import Dict\n" + SERVER + "@mcp.tool()\ndef tide() -> Dict[str, int]: ...",
    after='height = result.structured_content["height"]',
    severity=Severity.NOTE,
    history=History.FROM_V1,
)
def typing_dict_output(program: Program) -> Iterator[Finding]:
    """From 2.4, a tool annotated `typing.Dict[str, X]` loses the `{"result": ...}` wrapper of its structured content.

    It is a warning if the project reads that key itself.
    """
    for _, annotation in _return_annotations(program) if program.mentioning("Dict") else ():
        if isinstance(annotation, ast.Subscript) and "typing.Dict" in program.symbols(annotation.value):
            message = 'From 2.4 the structured content of tools that return `typing.Dict` is not wrapped in `{"result": ...}`.'
            yield Finding(
                annotation,
                message,
                'Update clients that read `["result"]`.',
                severity=Severity.WARNING if _unwrapping_reads(program) else None,
            )
            return


@rule(
    "content-output",
    before="from mcp.types import TextContent\n" + SERVER + "@mcp.tool()\ndef tide() -> list[TextContent]: ...",
    after="text = result.content[0].text",
    severity=Severity.NOTE,
    history=History.FROM_V1,
)
def content_output(program: Program) -> Iterator[Finding]:
    """A tool that is annotated with content blocks no longer has an output schema or structured content.

    For a list, that was only a second copy of `content`. For a single block it is an error, since the block's
    fields were the tool's published output schema.
    """
    is_named = any(program.mentioning(name) for each in CONTENT_BLOCKS for name in program.library.spellings(each))
    for handler, annotation in _return_annotations(program) if is_named else ():
        if program.symbols(annotation) & CONTENT_BLOCKS - {"mcp.types.ContentBlock"} and not runs_before(
            program, annotation, STRUCTURED_SINCE
        ):
            advice = "Pass `structured_output=True` to keep both, or `False` if clients only read `content`."
            edits = [
                AddItem(handler.registration, "structured_output=True")
            ]  # The schema still differs, as the block's does.
            yield Finding(
                annotation,
                "On v2 this tool loses its output schema and structured content.",
                advice,
                edits,
                False,
                Severity.ERROR,
            )
        elif any(
            program.symbols(each) & CONTENT_BLOCKS
            for each in ast.walk(annotation)
            if isinstance(each, ast.Name | ast.Attribute)
        ):
            yield Finding(
                annotation,
                "On v2 tools that return content blocks have no structured content.",
                "Have clients read `content`, which is the same.",
            )


def _expected_texts(program: Program, pattern: str, *words: str, having: str = "") -> Iterator[ast.Constant]:
    """The strings of this form that tests assert on, in the test files with one of the words and a match of `having`."""
    wanted = re.compile(pattern)
    for module in {each for word in words for each in program.mentioning(word) if each.is_test}:
        texts = filter(wanted.search, module.strings) if re.search(having, module.file.text) else ()
        for node in (each for text in texts for each in module.strings[text]):
            call = enclosing(node, ast.Call)
            if enclosing(node, ast.Assert) or (call and re.match(r"assert[A-Z]|raises", last_name(call.func))):
                yield node


def _through_server(program: Program, pattern: str) -> Iterator[ast.Constant]:
    for node in _expected_texts(program, pattern, *SERVER_METHODS) if handlers(program) else ():
        if any(last_name(each) in SERVER_METHODS for each in ast.walk(function_of(node) or node)):
            yield node


@rule(
    "json-text",
    before=CALLING_TEST + "assert '\"height\": 3' in result.content[0].text",
    after='assert json.loads(result.content[0].text)["height"] == 3',
    history=History.FROM_V1,
)
def json_text(program: Program) -> Iterator[Finding]:
    """From 2.4, dicts and models are sent as compact JSON. A test on the indented text fails."""
    dumps_itself = any(not each.is_test for each in program.mentioning("dumps"))
    for node in _through_server(program, r'"\w+": \S'):
        is_own_input = any(not enclosing(each, ast.Assert) for each in module_of(node).strings[str(node.value)])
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
    for node in (
        _expected_texts(program, "invalid_token", "invalid_token")
        if program.uses_of("mcp.server.auth.settings.AuthSettings")
        else ()
    ):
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
    for node in _expected_texts(
        program, old_bounds, "pyproject", "requirements", "requires", having=r"""["'^]mcp(?![\w-])"""
    ):
        function = function_of(node)
        about_sdk = function and any(re.match(r"\^?mcp(?![\w-])", string_of(each) or "") for each in ast.walk(function))
        can_bow_out = function and any(isinstance(each, ast.Return) for each in ast.walk(function))
        if about_sdk and function not in reported:
            reported.add(function)
            severity = Severity.WARNING if can_bow_out else None
            yield Finding(
                node, "This test expects the v1 requirement on `mcp`.", "Make it expect `>=2.3,<3`.", severity=severity
            )


UNSTRUCTURED = block(f"""
    def add_tool(self, *args: {ANY}, **kwargs: {ANY}) -> None:
        # Results stay plain content, and are not checked against return annotations.
        super().add_tool(*args, **kwargs | {{"structured_output": False}})
""")


@rule(
    "structured-output",
    before="# requires mcp==1.6.0\n" + SERVER + "@mcp.tool()\ndef tide() -> int: ...",
    after="@mcp.tool(structured_output=False)\ndef tide() -> int: ...",
    history=History.FROM_V1,
)
def structured_output(program: Program) -> Iterator[Finding]:
    """Since 1.10, a tool's return annotation becomes an output schema that its results must fit.

    In a project that requires an earlier release, nothing ever checked those annotations, so a tool whose
    annotation is wrong starts to fail. The fix turns structured output off for the server.
    """
    for server in (each for each in servers(program) if runs_before(program, each.site, STRUCTURED_SINCE)):
        tools = (function for each in handlers_of(program, server, "tool") for function in each.functions)
        if not server.overrides("add_tool") and any(getattr(each, "returns", None) for each in tools):
            message = "On v2 the tools' return annotations become output schemas, and results are checked against them."
            yield Finding(
                server.site,
                message,
                "Pass `structured_output=False`, or make sure that they are right.",
                extend(program, server, UNSTRUCTURED),
            )


@rule(
    "error-text-in-test",
    before=SERVER
    + "@mcp.tool()\ndef tide(port: str):\n    return int(port)\n\n"
    + TEST
    + 'from server import mcp\n\nasync def test():\n    with pytest.raises(Exception, match="invalid literal"):\n        await mcp.call_tool("tide", {"port": "x"})',
    after='with pytest.raises(ToolError) as failure:\n    await mcp.call_tool("tide", {"port": "x"})\nassert "invalid literal" in str(failure.value.__cause__)',
    history=History.FROM_V1,
)
def error_text_in_test(program: Program) -> Iterator[Finding]:
    """A test that expects the text of an accidental exception from a tool fails, since v2 hides that text."""
    for call in program.method_calls(sdk.SERVER, "call_tool") if not keeps_all_text(program) else ():
        wanted = string_of(argument(call, "name", 0))
        tools = [
            function
            for each in handlers(program)
            for function in each.functions
            if getattr(function, "name", None) == wanted
        ]
        for expected in filter(None, (argument(each, "match", 1) for each in expectations_around(call))):
            nodes = [node for function in reach(program, *tools) for node in body_of(program, function)]
            words_its_own = any(isinstance(each, ast.Raise | ast.Assert) for each in nodes)
            if (
                tools
                and not words_its_own
                and not re.search(
                    "(?i)error executing|validation|required|should be", string_of(expected) or "required"
                )
            ):
                message = "On v2 the text of an exception that the tool does not raise itself is hidden."
                yield Finding(
                    expected, message, "Look at the error's `__cause__`, or migrate with `--keep-error-text all`."
                )
