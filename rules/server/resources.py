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
    body_of,
    copy,
    expectations_around,
    handlers_around,
    imported,
    is_plain,
    keyword,
    last_name,
    operand,
    rule,
)

from .. import sdk
from ..usage.handlers import context_parameter, handlers
from ..usage.samples import SERVER

TYPES = "mcp.server.fastmcp.resources.types"
KINDS = ("Text", "Binary", "Function", "File", "Http", "Directory")
READERS = {
    sdk.SERVER: "read_resource",
    sdk.CONTEXT: "read_resource",
    "mcp.server.fastmcp.resources.resource_manager.ResourceManager": "get_resource",
}
PATH_LIKE = re.compile(r"path|file|dir|folder|url|uri|query", re.IGNORECASE)
FILE = "from mcp.server.fastmcp.resources import FileResource\n\n"


@rule(
    "resource-kwargs",
    before='from mcp.server.fastmcp.resources import TextResource\n\nTextResource(uri="a://b", text="c", mimeType="text/csv")',
    after='TextResource(uri="a://b", text="c")',
)
def resource_kwargs(program: Program) -> Iterator[Finding]:
    """Resource classes now refuse unknown keywords, which v1 ignored."""
    for cls in (f"{TYPES}.{kind}Resource" for kind in KINDS):
        known = {*sdk.v1().fields(cls), *sdk.v2().fields(cls), None}
        for given in (each for call in program.calls_to(cls) for each in call.keywords if each.arg not in known):
            yield Finding(given, f"v2 refuses `{given.arg}=`, which v1 ignored.", "Remove it.", [RemoveItem(given)])


@rule(
    "file-resource",
    before=FILE + 'FileResource(uri="a://b", path=path, mime_type="application/json")',
    after='FileResource(uri="a://b", path=path, mime_type="application/json", encoding=None)',
    history=History.FROM_V1,
)
def file_resource(program: Program) -> Iterator[Finding]:
    """`FileResource` takes `encoding=` in place of `is_binary=`, and serves JSON and XML as text.

    On v1 every type but `text/*` was a blob.
    """
    for call in program.calls_to(f"{TYPES}.FileResource"):
        flag, kind = keyword(call, "is_binary"), argument(call, "mime_type")
        flags = program.constants(flag.value) if flag else {False}
        kinds = program.constants(kind) if kind else {"text/plain"}
        is_text = {str(each).startswith("text/") for each in kinds} if kinds else {True, False}
        tests = [operand(flag.value)] if flag and (not flags or len(flags) > 1) else []
        tests += [f'not {operand(kind)}.startswith("text/")'] if kind and len(is_text) > 1 else []
        encoding = (
            "None"
            if flags == {True} or is_text == {False}
            else f'None if {" or ".join(tests)} else "utf-8"'
            if tests
            else ""
        )
        if not keyword(call, "encoding") and (flag or encoding):
            edits: list[Edit] = [RemoveItem(flag)] if flag else []
            edits += [AddItem(call, f"encoding={encoding}")] * bool(encoding)
            repeatable = not kind or len(is_text) == 1 or is_plain(kind)
            yield Finding(
                flag or call,
                "On v2 `encoding=` decides between text and blob.",
                "Pass `encoding=None` for a blob.",
                edits * repeatable,
            )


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
            elif "{" not in uri and any(context_parameter(program, each) for each in handler.functions):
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
        calls = (
            (
                each
                for function in handler.functions
                for each in body_of(program, function)
                if isinstance(each, ast.Call)
            )
            if variables
            else ()
        )
        decodes = [
            each
            for each in calls
            if "urllib.parse.unquote" in program.symbols(each.func)
            and each.args
            and last_name(each.args[0]) in variables
        ]
        for call in decodes:
            edits = [Replace(call, copy(call.args[0]))]
            safe = not any(map(program.invocations, handler.functions))
            advice = "Remove the `unquote`." if safe else "Move the `unquote` to the function's direct callers."
            yield Finding(call, "v2 has decoded this value already.", advice, edits, safe, Severity.ERROR)
        if name := next((each for each in sorted(variables) if PATH_LIKE.search(each)), None):
            message = f"v2 percent-decodes `{name}`, and refuses values that are absolute paths or hold `..`, `,`, `&` or `?`."
            yield Finding(
                handler.registration,
                message,
                f"If clients send those, write `{{+{name}}}` and exempt it with `ResourceSecurity`.",
            )


@rule(
    "resource-not-found",
    before=SERVER
    + "async def read(uri):\n    try:\n        return await mcp.read_resource(uri)\n    except ValueError:\n        return None",
    after="except (ValueError, ResourceError):\n    return None",
    history=History.FROM_V1,
)
def resource_not_found(program: Program) -> Iterator[Finding]:
    """An unknown resource raises `ResourceNotFoundError`, which is not a `ValueError`."""
    added = imported("mcp.server.mcpserver.exceptions", "ResourceError")
    for call in (each for cls, method in READERS.items() for each in program.method_calls(cls, method)):
        caught = [*(each.type for each in handlers_around(call)), *(each.args[0] for each in expectations_around(call))]
        names = {
            each: {name for part in alternatives(each) for name in program.symbols(part)} for each in caught if each
        }
        for classes in names if not any(sdk.RESOURCE_ERROR in each for each in names.values()) else ():
            if "builtins.ValueError" in names[classes]:
                edit = (
                    AddItem(classes, added)
                    if isinstance(classes, ast.Tuple)
                    else Replace(classes, f"({copy(classes)}, {added})")
                )
                yield Finding(
                    classes, "On v2 this no longer catches an unknown resource.", "Catch `ResourceError` too.", [edit]
                )
