"""Resources and their URI templates."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Edit,
    Finding,
    History,
    Program,
    RemoveItem,
    Replace,
    Severity,
    alternatives,
    argument,
    copy,
    expectations_around,
    handlers_around,
    imported,
    is_plain,
    keyword,
    own_nodes,
    reaching,
    regex,
    rule,
)

from .. import sdk
from ..usage.common_names import MCP_ERROR
from ..usage.handlers import Handler, context_parameter, handlers
from ..usage.samples import SERVER
from .lost_text import losses
from .own_boundary import keeps_all_text

TYPES = "mcp.server.fastmcp.resources.types"
KINDS = ("Text", "Binary", "Function", "File", "Http", "Directory")
READERS = {
    sdk.SERVER: "read_resource",
    sdk.CONTEXT: "read_resource",
    "mcp.server.fastmcp.resources.resource_manager.ResourceManager": "get_resource",
}
PATH_LIKE = regex(r"path|file|dir|folder|url|uri|query", re.IGNORECASE)
FILE = "from mcp.server.fastmcp.resources import FileResource\n\n"


@rule(
    "resource-kwargs",
    before='from mcp.server.fastmcp.resources import TextResource\n\nTextResource(uri="a://b", text="c", mimeType="text/csv")',
    after='TextResource(uri="a://b", text="c")',
    on_both="same",
)
def resource_kwargs(program: Program) -> Iterator[Finding]:
    """Resource classes now refuse unknown keywords, which v1 ignored."""
    for kind in KINDS:
        cls = f"{TYPES}.{kind}Resource"
        known = {*sdk.v1().fields(cls), *sdk.v2().fields(cls), None}
        unknown = [given for call in program.calls_to(cls) for given in call.keywords if given.arg not in known]
        for given in unknown:
            yield Finding(given, f"v2 refuses `{given.arg}=`, which v1 ignored.", "Remove it.", [RemoveItem(given)])


@rule(
    "file-resource",
    before=FILE + 'FileResource(uri="a://b", path=path, mime_type="application/json")',
    after='FileResource(uri="a://b", path=path, mime_type="application/json", encoding=None)',
    history=History.FROM_V1,
    on_both="keywords",
)
def file_resource(program: Program) -> Iterator[Finding]:
    """`FileResource` takes `encoding=` in place of `is_binary=`, and serves JSON and XML as text.

    On v1 every type but `text/*` was a blob.
    """
    for call in program.calls_to(f"{TYPES}.FileResource"):
        flag, kind = keyword(call, "is_binary"), argument(call, "mime_type")
        encoding = _encoding(program, flag, kind)
        if keyword(call, "encoding") or not (flag or encoding):
            continue
        edits: list[Edit] = [RemoveItem(flag)] if flag else []
        if encoding:
            edits.append(AddItem(call, f"encoding={encoding}"))
        if kind and not is_plain(kind) and copy(kind) in encoding:
            edits = []  # It would be evaluated twice.
        message = "On v2 `encoding=` decides between text and blob."
        yield Finding(flag or call, message, "Pass `encoding=None` for a blob.", edits)


def _encoding(program: Program, flag: ast.keyword | None, kind: ast.expr | None) -> str:
    """Code for the argument. Empty if the file is always text."""
    flags = program.constants(flag.value) if flag else {False}
    kinds = program.constants(kind) if kind else {"text/plain"}
    is_text = {str(name).startswith("text/") for name in kinds} if kinds else {True, False}
    if flags == {True} or is_text == {False}:
        return "None"
    tests = []
    if flag and (not flags or len(flags) > 1):
        tests.append(copy(flag.value))
    if kind and len(is_text) > 1:
        tests.append(f'not {copy(kind)}.startswith("text/")')
    return f'None if {" or ".join(tests)} else "utf-8"' if tests else ""


@rule(
    "template-invalid",
    before=SERVER + '@mcp.resource("seat://{row}{letter}")\ndef seat(row: str, letter: str) -> str: ...',
    after='@mcp.resource("seat://{row}/{letter}")\ndef seat(row: str, letter: str) -> str: ...',
)
def template_invalid(program: Program) -> Iterator[Finding]:
    """v2 refuses some resource URIs when they are registered.

    Two variables need a literal between them, and a URI without variables cannot take a `Context`.
    """
    for handler in handlers(program):
        for uri in handler.uri(program):
            if re.search(r"\}\{\w", uri):
                yield Finding(
                    handler.registration,
                    "v2 refuses a template with nothing between two variables.",
                    "Separate them, and tell your clients.",
                )
            elif "{" not in uri and any(context_parameter(program, function) for function in handler.functions):
                yield Finding(
                    handler.registration,
                    "v2 refuses a `Context` parameter on a URI without variables.",
                    "Add a variable, or drop the parameter.",
                )


@rule(
    "template-matching",
    before=SERVER + '@mcp.resource("notes://{path}")\ndef note(path: str) -> str: ...',
    after='@mcp.resource("notes://{+path}", security=ResourceSecurity(exempt_params={"path"}))\ndef note(path: str) -> str: ...',
    severity=Severity.WARNING,
    history=History.FROM_V1,
)
def template_matching(program: Program) -> Iterator[Finding]:
    """Template values are now percent-decoded, and those that look like path traversal are refused.

    A handler that decodes them itself now does so twice; the fix removes its `unquote`. A value with `,`, `&`,
    `?` or a drive-like `a:b` no longer matches.
    """
    for handler in handlers(program):
        variables = {name for uri in handler.uri(program) for name in re.findall(r"\{(\w+)\}", uri)}
        for call in _decodings(program, handler, variables):
            edits = [Replace(call, copy(call.args[0]))]
            safe = not any(map(program.invocations, handler.functions))
            advice = "Remove the `unquote`." if safe else "Move the `unquote` to the function's direct callers."
            yield Finding(call, "v2 has decoded this value already.", advice, edits, safe=safe, severity=Severity.ERROR)
        if name := min(filter(PATH_LIKE.search, variables), default=None):
            message = f"v2 percent-decodes `{name}`, and refuses values that are absolute paths or hold `..`, `,`, `&` or `?`."
            yield Finding(
                handler.registration,
                message,
                f"If clients send those, write `{{+{name}}}` and exempt it with `ResourceSecurity`.",
            )


def _decodings(program: Program, handler: Handler, variables: set[str]) -> Iterator[ast.Call]:
    """The `unquote` calls that can only be given one of the handler's template values, as it arrived."""
    if not variables:
        return
    for function in handler.functions:
        for call in own_nodes(function):
            if not isinstance(call, ast.Call) or len(call.args) != 1 or call.keywords:
                continue
            value = call.args[0]
            if not isinstance(value, ast.Name) or value.id not in variables:
                continue
            is_parameter = all(isinstance(binding, ast.arg) for binding in reaching(value))
            if is_parameter and program.symbols(call.func) == {"urllib.parse.unquote"}:
                yield call


@rule(
    "resource-not-found",
    before=SERVER
    + "async def read(uri):\n    try:\n        return await mcp.read_resource(uri)\n    except ValueError:\n        return None",
    after="try:\n    return await mcp.read_resource(uri)\nexcept (ValueError, ResourceError):\n    return None",
    history=History.FROM_V1,
    on_both="same",
)
def resource_not_found(program: Program) -> Iterator[Finding]:
    """An unknown resource raises `ResourceNotFoundError`, which is not a `ValueError`."""
    for cls, method in READERS.items():
        for call in program.method_calls(cls, method):
            for classes in _catching_value_error(program, call, sdk.RESOURCE_ERROR):
                edit = _also(classes, imported("mcp.server.mcpserver.exceptions", "ResourceError"))
                message = "On v2 this no longer catches an unknown resource."
                yield Finding(classes, message, "Catch `ResourceError` too.", [edit])


@rule(
    "prompt-error-type",
    before=SERVER
    + '@mcp.prompt()\ndef plan(port: str) -> str:\n    raise ValueError("Unknown port")\n\n'
    + 'async def render():\n    try:\n        await mcp.get_prompt("plan")\n    except ValueError:\n        pass',
    after='try:\n    await mcp.get_prompt("plan")\nexcept (ValueError, MCPError):\n    pass',
    history=History.FROM_V1,
    on_both="moot",
)
def prompt_error_type(program: Program) -> Iterator[Finding]:
    """A prompt's message now leaves `get_prompt` as an `MCPError`. On v1 every failure was a `ValueError`."""
    for call in program.method_calls(sdk.SERVER, "get_prompt"):
        if not keeps_all_text(program) and not any(loss.kind == "prompt" for loss in losses(program)):
            return
        for classes in _catching_value_error(program, call, sdk.MCP_ERROR):
            message = "On v2 this no longer catches what the prompt raises."
            yield Finding(classes, message, "Catch `MCPError` too.", [_also(classes, MCP_ERROR)])


def _catching_value_error(program: Program, call: ast.Call, successor: str) -> list[ast.expr]:
    """The classes of each `except` or expectation around the call that has ValueError, unless one has its successor."""
    caught = [handler.type for handler in handlers_around(call) if handler.type]
    caught += [expectation.args[0] for expectation in expectations_around(call)]
    names = {classes: {name for cls in alternatives(classes) for name in program.symbols(cls)} for classes in caught}
    if any(successor in found for found in names.values()):
        return []
    return [classes for classes in caught if "builtins.ValueError" in names[classes]]


def _also(classes: ast.expr, added: str) -> Edit:
    if isinstance(classes, ast.Tuple):
        return AddItem(classes, added)
    return Replace(classes, f"({copy(classes)}, {added})")
