"""What the decorators passed to a function, and what they made of its return value."""

from __future__ import annotations

import ast

from mcp_migrate.api import Callable, Program, default_of, imported, parameters, parent, remembered, takes_self

from ..templates import template
from ..usage.early_releases import runs_before
from ..usage.registrations import METHODS, Registration, registrations
from .shapes import Shapes, shapes
from .signatures import reads_of, type_

URL = imported("pydantic", "AnyUrl")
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
FIELDS = {
    "call_tool": ("name", "arguments or {}"),
    "get_prompt": ("name", "arguments"),
    "read_resource": ("uri",),
    "subscribe_resource": ("uri",),
    "unsubscribe_resource": ("uri",),
    "set_logging_level": ("level",),
    "completion": ("ref", "argument", "context"),
    "progress_notification": ("progress_token", "progress", "total", "message"),
}
LAST_FIELD_SINCE = {"completion": "1.10", "progress_notification": "1.9"}
EMPTY = f"{type_('EmptyResult')}()"
NO_COMPLETION = f"{type_('Completion')}(values=[])"


def return_type(kind: str) -> str:
    return "None" if kind == "progress_notification" else type_(RESULTS.get(kind, "EmptyResult"))


def arguments_for(program: Program, group: list[Registration], params: str = "params") -> list[str]:
    """The code for each positional argument that the registered functions get."""
    kind = group[0].kind
    fields = list(FIELDS.get(kind, ()))
    if kind in LAST_FIELD_SINCE and all(_has_early_signature(program, registration) for registration in group):
        fields.pop()
    functions = [function for registration in group for function in registration.functions]
    if kind == "get_prompt" and functions and all(map(_expects_arguments, functions)):
        fields[1] += " or {}"
    return [f"{URL}({params}.uri)" if field == "uri" else f"{params}.{field}" for field in fields]


def _own_parameters(function: Callable) -> list[ast.arg]:
    return parameters(function)[1:] if takes_self(function) else parameters(function)


def _has_early_signature(program: Program, registration: Registration) -> bool:
    kind, functions = registration.kind, registration.functions
    if functions and not any(function.args.vararg for function in functions):
        return all(len(_own_parameters(function)) < len(FIELDS[kind]) for function in functions)
    return runs_before(program, registration.access.node, LAST_FIELD_SINCE[kind])


def _expects_arguments(function: Callable) -> bool:
    """Whether a prompt's function is written as if its arguments could not be None."""
    for parameter in _own_parameters(function)[1:2]:
        if parameter.annotation and any(word in ast.unparse(parameter.annotation) for word in ("None", "Optional")):
            return False
        reads = reads_of(parameter)
        return bool(reads) and all(isinstance(parent(read), ast.Subscript | ast.Attribute) for read in reads)
    return False


def request_parameter(program: Program, function: Callable, kind: str) -> ast.arg | None:
    """v1 passed the request to a listing function that had a parameter annotated with its class."""
    if kind not in LISTINGS or kind == "list_resource_templates":
        return None
    for parameter in parameters(function):
        annotation = getattr(parameter.annotation, "quoted", parameter.annotation)
        if not annotation or default_of(function, parameter):
            continue
        if f"mcp.types.{METHODS[kind].request}" in program.symbols(annotation):
            return parameter
    return None


def listing_result(kind: str, items: str) -> str:
    result, field = LISTINGS[kind]
    return f"{type_(result)}({field}={items})"


def text_result(uri: str, text: str) -> str:
    contents = f'{type_("TextResourceContents")}(uri={uri}, text={text}, mime_type="text/plain")'
    return f"{type_('ReadResourceResult')}(contents=[{contents}])"


def resource_result(program: Program, found: Shapes, uri: str, data: str) -> str:
    if found == {"str"}:
        return f"{template('lowlevel').helper('text_resource')}({uri}, {data})"
    return f"{_resource_result_helper(program)}({uri}, {data})"


@remembered
def _resource_result_helper(program: Program) -> str:
    each_one = [shapes(program, [use]) for use in registrations(program) if use.kind == "read_resource"]
    item = imported("mcp.server.lowlevel.helper_types", "ReadResourceContents")
    items = f"{imported('collections.abc', 'Iterable')}[{item}]"
    if all(found <= {"items"} for found in each_one):
        return template("lowlevel").helper("resource_result", Data=items, ITEMS="data")
    listed = f"[{item}(data)] if isinstance(data, (str, bytes)) else data"
    return template("lowlevel").helper("resource_result", Data=f"str | bytes | {items}", ITEMS=listed)


def completion_result(completion: str) -> str:
    return f"{type_('CompleteResult')}(completion={completion})"


def tool_result(program: Program, found: Shapes, output: str) -> str:
    if found == {"result"}:
        return output
    if found <= {"items"}:
        return f"{type_('CallToolResult')}(content=list({output}))"
    return f"{_tool_result_helper(program)}({output})"


@remembered
def _tool_result_helper(program: Program) -> str:
    """One for the project, with the branches that any of its tool functions reaches."""
    found: set[str] = set()
    for registration in registrations(program):
        if registration.kind == "call_tool" and shapes(program, [registration]) != {"result"}:
            found |= shapes(program, [registration])
    return template("lowlevel").helper(
        "tool_result", RESULT="result" in found, PAIR="pair" in found, DICT="dict" in found
    )
