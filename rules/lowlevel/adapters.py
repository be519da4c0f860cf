"""The body of the v2 handler that calls a v1 function, with only the branches that function can reach."""

from __future__ import annotations

from typing import NamedTuple

from mcp_migrate.api import block, helper, imported, indented

from ..usage.common_names import ANY, MCP_ERROR

SERVER = f"{imported('mcp.server', 'Server')}[{ANY}]"
REQUEST_CONTEXT = f"{imported('mcp.server', 'ServerRequestContext')}[{ANY}]"
URL = imported("pydantic", "AnyUrl")


def type_(name: str) -> str:
    return imported("mcp.types", name)


_WEAK_DICT = imported("weakref", "WeakKeyDictionary")
LISTED_TOOLS = helper(
    "listed_tools", f"listed_tools: {_WEAK_DICT}[{SERVER}, dict[str, {type_('Tool')}]] = {_WEAK_DICT}()", shared=True
)
FIND_TOOL = helper(
    "find_tool",
    f'''
    async def find_tool(server: {SERVER}, ctx: {REQUEST_CONTEXT}, name: str) -> {type_("Tool")} | None:
        """The tool as it was last listed. An unknown name refreshes the list."""
        entry = server.get_request_handler("tools/list")
        if entry and name not in {LISTED_TOOLS}.get(server, {{}}):
            await entry.handler(ctx, {type_("PaginatedRequestParams")}())
        return {LISTED_TOOLS}.get(server, {{}}).get(name)
    ''',
)
LISTINGS = {
    "list_tools": ("ListToolsResult", "tools"),
    "list_resources": ("ListResourcesResult", "resources"),
    "list_resource_templates": ("ListResourceTemplatesResult", "resource_templates"),
    "list_prompts": ("ListPromptsResult", "prompts"),
}
RESULTS = {
    **{kind: result for kind, (result, _) in LISTINGS.items()},
    "call_tool": "CallToolResult",
    "read_resource": "ReadResourceResult",
    "get_prompt": "GetPromptResult",
    "completion": "CompleteResult",
}


class Needs(NamedTuple):
    """What an adapter has to do. Expressions are code, valid where the adapter stands."""

    kind: str
    function: str
    server: str
    shapes: frozenset[str]
    keeps_error_text: bool = False
    request: str = ""
    """The arguments that give a listing function its request, if it takes one."""
    find_tool: str = ""
    remembers_tools: bool = False
    validate_input: str = "True"
    validate_output: bool = False
    elicits_urls: bool = False


def return_type(kind: str) -> str:
    return "None" if kind == "progress_notification" else type_(RESULTS.get(kind, "EmptyResult"))


def body(needs: Needs) -> str:
    if needs.kind == "call_tool":
        return _call_tool(needs)
    code = (
        _listing(needs)
        if needs.kind in LISTINGS
        else _read_resource(needs)
        if needs.kind == "read_resource"
        else _simple(needs)
    )
    return keeping_error_text(code) if needs.keeps_error_text and needs.kind != "progress_notification" else code


def keeping_error_text(code: str) -> str:
    clauses = block(f"""
        except {MCP_ERROR}:
            raise
        except Exception as error:
            raise {MCP_ERROR}(0, str(error)) from error
    """)
    return f"try:\n{indented(code)}\n{clauses}"


def _simple(needs: Needs) -> str:
    call, empty = f"await {needs.function}", f"return {type_('EmptyResult')}()"
    if needs.kind == "get_prompt":
        return f"return {call}(params.name, params.arguments)"
    if needs.kind == "set_logging_level":
        return f"{call}(params.level)\n{empty}"
    if needs.kind == "progress_notification":
        return f"{call}(params.progress_token, params.progress, params.total, params.message)"
    if needs.kind == "completion":
        result = f"{type_('CompleteResult')}(completion=completion or {type_('Completion')}(values=[]))"
        return f"completion = {call}(params.ref, params.argument, params.context)\nreturn {result}"
    return f"{call}({URL}(params.uri))\n{empty}"


def _listing(needs: Needs) -> str:
    name, field = LISTINGS[needs.kind]
    result, call = type_(name), f"await {needs.function}({needs.request})"
    is_result, is_list = "result" in needs.shapes, needs.shapes != {"result"}
    if not needs.remembers_tools and not (is_result and is_list):
        return f"return {call}" if is_result else f"return {result}({field}={call})"
    by_name = "{tool.name: tool for tool in %s}"
    page = [
        f"{LISTED_TOOLS}.setdefault({needs.server}, {{}}).update({by_name % 'listed.tools'})"
    ] * needs.remembers_tools
    whole = [f"{LISTED_TOOLS}[{needs.server}] = {by_name % 'listed'}"] * needs.remembers_tools
    as_result = "\n".join([*page, "return listed"])
    lines = [f"listed = {call}"]
    lines += [f"if isinstance(listed, {result}):\n{indented(as_result)}" if is_list else as_result] * is_result
    return "\n".join([*lines, *([*whole, f"return {result}({field}=listed)"] * is_list)])


def _read_resource(needs: Needs) -> str:
    def text(value: str, kind: str = "", meta: str = "") -> str:
        return f'{type_("TextResourceContents")}(uri=str(uri), text={value}, mime_type={kind}"text/plain"{meta})'

    def blob(value: str, kind: str = "", meta: str = "") -> str:
        encoded = f"{imported('base64')}.b64encode({value}).decode()"
        return f'{type_("BlobResourceContents")}(uri=str(uri), blob={encoded}, mime_type={kind}"application/octet-stream"{meta})'

    result = type_("ReadResourceResult")
    item = ("item.content", "item.mime_type or ", ', _meta=getattr(item, "meta", None)')
    items = block(f"""
        contents: list[{ANY}] = []
        for item in data:
            if isinstance(item.content, str):
                contents.append({text(*item)})
            else:
                contents.append({blob(*item)})
        return {result}(contents=contents)
    """)
    branches = {
        "str": f"return {result}(contents=[{text('data')}])",
        "bytes": f"return {result}(contents=[{blob('data')}])",
        "items": items,
    }
    *tested, last = [shape for shape in branches if shape in needs.shapes] or ["items"]
    lines = [f"uri = {URL}(params.uri)", f"data = await {needs.function}(uri)"]
    return "\n".join(
        [*lines, *(f"if isinstance(data, {shape}):\n{indented(branches[shape])}" for shape in tested), branches[last]]
    )


def _validation(kind: str, value: str, schema: str) -> str:
    jsonschema = imported("jsonschema")
    return block(f"""
        try:
            {jsonschema}.validate({value}, {schema})
        except {jsonschema}.ValidationError as invalid:
            raise ValueError(f"{kind} validation error: {{invalid.message}}") from invalid
    """)


def _call_tool(needs: Needs) -> str:
    result, text = type_("CallToolResult"), type_("TextContent")
    checks_input = bool(needs.find_tool) and needs.validate_input != "False"
    checks_output = bool(needs.find_tool) and needs.validate_output and needs.shapes != {"result"}
    lines = ["arguments = params.arguments or {}", *[f"tool = {needs.find_tool}"] * (checks_input or checks_output)]
    if checks_input:
        condition = "tool" if needs.validate_input == "True" else f"tool and {needs.validate_input}"
        lines += [f"if {condition}:", indented(_validation("Input", "arguments", "tool.input_schema"))]
    lines += _results(needs, f"await {needs.function}(params.name, arguments)", checks_output)
    passed_on = [
        f"except {imported('mcp.shared.exceptions', 'UrlElicitationRequiredError')}:",
        "    raise",
    ] * needs.elicits_urls
    failed = f'    return {result}(content=[{text}(type="text", text=str(error))], is_error=True)'
    return "\n".join(["try:", indented("\n".join(lines)), *passed_on, "except Exception as error:", failed])


def _results(needs: Needs, call: str, checks_output: bool) -> list[str]:
    result, shapes = type_("CallToolResult"), needs.shapes
    if shapes == {"result"}:
        return [f"return {call}"]
    if shapes == {"items"} and not checks_output:
        return [f"return {result}(content=list({call}))"]
    lines = [
        f"output: {ANY} = {call}",
        *[f"if isinstance(output, {result}):", "    return output"] * ("result" in shapes),
    ]
    if "none" in shapes:
        lines += [
            'if not hasattr(output, "__iter__"):',
            '    raise TypeError(f"Unexpected return type from tool: {type(output).__name__}")',
        ]
    if not shapes & {"pair", "dict"} and not checks_output:
        return [*lines, f"return {result}(content=list(output))"]
    as_text = f'[{type_("TextContent")}(type="text", text={imported("json")}.dumps(output, indent=2))]'
    lines.append(f"content: {ANY} = output\nstructured = None")
    lines += ["if isinstance(output, tuple) and len(output) == 2:", "    content, structured = output"] * (
        "pair" in shapes
    )
    lines += ["if isinstance(output, dict):", f"    content, structured = {as_text}, output"] * ("dict" in shapes)
    if checks_output:
        missing = 'if structured is None:\n    raise ValueError("Output validation error: outputSchema defined but no structured output returned")'
        lines += [
            "if tool and tool.output_schema is not None:",
            indented(missing),
            indented(_validation("Output", "structured", "tool.output_schema")),
        ]
    return [*lines, f"return {result}(content=list(content), structured_content=structured)"]
