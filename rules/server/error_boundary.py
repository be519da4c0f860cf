"""The overrides that let a server's deliberate error messages through, and nothing else."""

from __future__ import annotations

from collections.abc import Iterable

from mcp_migrate.api import block, helper, imported, indented

from ..usage.common_names import ANY, CONTEXT, MCP_ERROR

EXCEPTIONS = "mcp.server.mcpserver.exceptions"
TOOL_ERROR = imported(EXCEPTIONS, "ToolError")
FINDER = "own_error"


def finder(packages: Iterable[str] | None, validators: bool) -> str:
    """The helper that picks the exception whose text may be shown. With None for `packages`, any may."""
    if packages is None:
        summary, test = "The first cause that is not the SDK's own exception.", 'if package != "mcp":'
    else:
        summary = "The cause that our own code raised on purpose, if there is one."
        names = ", ".join(f'"{each}"' for each in sorted({*packages, "__main__"}))
        test = block(f"""
            ours = ({names}, __name__)
            step = {imported("dis")}.opname[frame.f_code.co_code[trace.tb_lasti]]
            if package in ours and step == "RAISE_VARARGS":  # a `raise` statement
        """)
    nested = block(f"""
        if isinstance(error, {imported("pydantic", "ValidationError")}):
            causes = (each.get("ctx", {{}}).get("error") for each in error.errors())
            if any(map({FINDER}, causes)):
                return error
    """)
    lines = [
        f"def {FINDER}(error: BaseException | None) -> BaseException | None:",
        f'    """{summary}"""',
        "    while error is not None and (trace := error.__traceback__):",
        "        while trace.tb_next:",
        "            trace = trace.tb_next",
        "        frame = trace.tb_frame",
        '        package = frame.f_globals.get("__name__", "").partition(".")[0]',
        indented(test, 2),
        "            return error",
        *([indented(nested, 2)] if validators and packages is not None else []),
        "        error = error.__cause__",
        "    return None",
    ]
    return helper(FINDER, "\n".join(lines))


def _showing_own(find: str) -> str:
    clause = f"""
        except {imported(EXCEPTIONS, "UnexpectedToolError")} as error:
            # The SDK hides the text of exceptions. Ours are meant for the model.
            if cause := {find}(error):
                raise {TOOL_ERROR}(f"{{error}}: {{cause}}") from cause
            raise
    """
    return indented(block(clause))


def around_call(find: str) -> str:
    """For code that runs a tool without going through the server."""
    head = f"async def with_error_text(call: {imported('collections.abc', 'Awaitable')}[{ANY}]) -> {ANY}:"
    return helper("with_error_text", "\n".join([head, "    try:", "        return await call", _showing_own(find)]))


def for_tools(find: str | None, protocol_errors: bool) -> str:
    code = block(f"""
        async def call_tool(self, name: str, arguments: dict[str, {ANY}], context: {CONTEXT} | None = None) -> {ANY}:
            try:
                return await super().call_tool(name, arguments, context)
    """)
    protocol = block(f"""
        except {imported("mcp.shared.exceptions", "UrlElicitationRequiredError")}:
            raise
        except {MCP_ERROR} as error:
            # As a failed result, which the model sees, rather than as a protocol error.
            raise {TOOL_ERROR}(f"Error executing tool {{name}}: {{error}}") from error
    """)
    return "\n".join([code, *([_showing_own(find)] if find else []), *[indented(protocol)] * protocol_errors])


def for_resources(find: str) -> str:
    return block(f"""
        async def read_resource(self, uri: {ANY}, context: {CONTEXT} | None = None) -> {ANY}:
            try:
                return await super().read_resource(uri, context)
            except {imported(EXCEPTIONS, "UnexpectedResourceError")} as error:
                if cause := {find}(error):
                    raise {imported(EXCEPTIONS, "ResourceError")}(f"{{error}}: {{cause}}") from cause
                raise
    """)


def for_prompts(find: str, called_directly: bool) -> str:
    both = f'class PromptError({MCP_ERROR}, ValueError):\n    """Clients see its text, and direct callers catch it as a ValueError."""'
    error = helper("PromptError", both) if called_directly else MCP_ERROR
    return block(f"""
        async def get_prompt(self, name: str, arguments: dict[str, {ANY}] | None = None, context: {CONTEXT} | None = None) -> {ANY}:
            try:
                return await super().get_prompt(name, arguments, context)
            except ValueError as error:
                if cause := {find}(error):
                    raise {error}(0, f"Error rendering prompt {{name}}: {{cause}}") from cause
                raise
    """)


def for_completions(find: str) -> str:
    return block(f"""
        def completion(self) -> {ANY}:
            register = super().completion()

            def decorator(function: {ANY}) -> {ANY}:
                @register
                async def _(*arguments: {ANY}) -> {ANY}:
                    try:
                        return await function(*arguments)
                    except Exception as error:
                        if {find}(error) and not isinstance(error, {MCP_ERROR}):
                            raise {MCP_ERROR}(0, str(error)) from error
                        raise

                return function

            return decorator
    """)
