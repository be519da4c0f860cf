"""A v2 handler that calls the project's function, with only the branches that this function can reach."""

from __future__ import annotations

import re

from mcp_migrate.api import MARKER, Program, indented

from ..usage.registrations import METHODS, Endpoint, Registration
from . import results
from .results import LISTINGS, NO_COMPLETION, URL, arguments_for, request_parameter
from .shapes import shapes
from .signatures import head, type_
from .tool_calls import remembering, remembers_tools, tool_call


def definition(name: str, endpoint: Endpoint, result: str, body: str) -> str:
    """A parameter that the body does not read gets an underscore."""
    words = set(re.findall(r"(?<![\w.])\w+(?![\w=])", MARKER.sub("", body)))
    ctx, params = (parameter if parameter in words else f"_{parameter}" for parameter in ("ctx", "params"))
    return f"async def {name}({', '.join(head(endpoint, ctx, params))}) -> {result}:\n{indented(body)}"


def adapter_body(
    program: Program, group: list[Registration], server: str, function: str, validate_input: str, passes_ctx: bool
) -> str:
    kind, found = group[0].kind, shapes(program, group)
    arguments = arguments_for(program, group) + _request_argument(program, group)
    if kind == "read_resource":
        arguments = ["uri"]
    if passes_ctx:
        arguments.insert(0, "ctx")
    call = f"await {function}({', '.join(arguments)})"
    if kind == "call_tool":
        return tool_call(program, group, server, call, validate_input)
    if kind in LISTINGS:
        return _listing(program, group, server, call)
    if kind == "read_resource":
        if found == {"str"}:
            result = results.text_result("str(uri)", call)
        else:
            result = results.resource_result(program, found, "str(uri)", call)
        return f"uri = {URL}(params.uri)\nreturn {result}"
    if kind == "completion":
        return f"return {results.completion_result(f'{call} or {NO_COMPLETION}')}"
    if kind == "get_prompt":
        return f"return {call}"
    if kind == "progress_notification":
        return call
    return f"{call}\nreturn {results.EMPTY}"


def _listing(program: Program, group: list[Registration], server: str, call: str) -> str:
    kind, found = group[0].kind, shapes(program, group)
    lines, listing = [], call
    if "result" not in found:
        listing = results.listing_result(kind, call)
    elif found != {"result"}:
        lines = [f"listing = {call}"]
        is_result = f"isinstance(listing, {results.return_type(kind)})"
        listing = f"listing if {is_result} else {results.listing_result(kind, 'listing')}"
    if any(remembers_tools(program, registration) for registration in group):
        listing = remembering(server, listing)
    return "\n".join([*lines, f"return {listing}"])


def takes_request(program: Program, group: list[Registration]) -> set[str | None]:
    """For each function, how it takes the request: by a keyword, by position (""), or not at all (None)."""
    ways: set[str | None] = set()
    for registration in group:
        for function in registration.functions:
            parameter = request_parameter(program, function, registration.kind)
            if parameter is None:
                ways.add(None)
            else:
                ways.add(f"{parameter.arg}=" if parameter in function.args.kwonlyargs else "")
    return ways


def _request_argument(program: Program, group: list[Registration]) -> list[str]:
    request = f"{type_(METHODS[group[0].kind].request)}(params=params)"
    return [way + request for way in takes_request(program, group) if way is not None]
