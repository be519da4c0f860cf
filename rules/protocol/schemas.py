"""v2 checks the schemas of the tools that a server lists."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    AddItem,
    Const,
    Display,
    Edit,
    Finding,
    Program,
    Severity,
    changes,
    is_mapping,
    item_of,
    last_name,
    module_of,
    onward,
    parent,
    rule,
    string_of,
)

from .. import sdk
from ..usage.arguments import all_arguments
from .keys import mapping_read_by

TOOL = "mcp.types.Tool"
REFUSED = "v2 refuses to list any tool if"
TELL_A_SCHEMA = ("type", "properties")
Entries = dict[str | None, ast.expr]


@rule(
    "result-validation",
    before='from mcp.server import Server\nfrom mcp.types import Tool\n\nserver = Server("a")\ntool = Tool(name="a", inputSchema={})',
    after='tool = Tool(name="a", input_schema={"type": "object"})',
    on_both="same",
)
def result_validation(program: Program) -> Iterator[Finding]:
    """One malformed tool schema now fails the whole of `tools/list`.

    It has to be of `"type": "object"`, with a schema for each of its `properties` and a list of names as `required`.
    A dict that the project examines first may be a shorthand that it converts. That is a warning with an unsafe fix.
    """
    for call in _listed_tools(program):
        for name, given in all_arguments(program, call, TOOL):
            if name.lower().endswith("schema"):
                for schema, entries in _written_out(program, given):
                    yield from _without_object_type(program, call, schema, entries)
                    yield from _malformed_parts(program, entries)


def _listed_tools(program: Program) -> list[ast.Call]:
    """In a test with no server, a tool stands for what some server sent, and is never listed."""
    serving = {module_of(use) for cls in (sdk.LOWLEVEL, sdk.SERVER) for use in program.uses_of(cls)}
    if not serving:
        return []
    return [call for call in program.calls_to(TOOL) if module_of(call) in serving or not module_of(call).is_test]


def _written_out(program: Program, node: ast.expr) -> Iterator[tuple[Display, Entries]]:
    for value in program.origins(node):
        if not isinstance(value, Display):
            continue
        mapping = value.node
        if isinstance(mapping, ast.Dict):
            pairs = zip(mapping.keys, mapping.values, strict=True)
            yield value, {string_of(key): entry for key, entry in pairs}
        elif isinstance(mapping, ast.Call) and last_name(mapping.func) == "dict" and not mapping.args:
            yield value, {given.arg: given.value for given in mapping.keywords}


def _without_object_type(program: Program, tool: ast.Call, schema: Display, entries: Entries) -> Iterator[Finding]:
    kind = entries.get("type")
    if None in entries or any(changes(program.tracing_flow, schema)):
        return
    message, advice = f'{REFUSED} a schema is not of `"type": "object"`.', "Make it an object schema."
    if not kind:
        code = '"type": "object"' if isinstance(schema.node, ast.Dict) else 'type="object"'
        first = next(map(item_of, entries.values()), None)
        edits: list[Edit] = [AddItem(schema.node, code, before=first)]
        if _is_examined(program, tool, schema):
            advice = "Make it an object schema, unless the project converts it first."
            yield Finding(schema.node, message, advice, edits, safe=False, severity=Severity.WARNING)
        else:
            yield Finding(schema.node, message, advice, edits)
    elif isinstance(kind, ast.List) or (string_of(kind) or "object") != "object":
        yield Finding(schema.node, message, advice)


def _is_examined(program: Program, tool: ast.Call, schema: Display) -> bool:
    """Whether code on its way to the tool asks if it is a schema."""
    modules = {module_of(node) for node in (tool, *onward(program, schema.node))}
    keys = (text for module in modules for name in TELL_A_SCHEMA for text in module.strings.get(name, ()))
    for mapping in filter(None, map(mapping_read_by, keys)):
        is_asked = not isinstance(parent(mapping), ast.Subscript)
        if is_asked and schema in program.origins(mapping):
            return True
    return False


def _malformed_parts(program: Program, entries: Entries) -> Iterator[Finding]:
    required, properties = entries.get("required"), entries.get("properties")
    if required and _shapes(program, required) & {bool, str, int, dict}:
        yield Finding(required, f"{REFUSED} `required` is not a list of names.", "Make it one, or remove it.")
    if not properties:
        return
    if _shapes(program, properties) & {bool, str, int, list}:
        yield Finding(properties, f"{REFUSED} `properties` is not a dict.", "Map each name to its schema.")
    for _, described in _written_out(program, properties):
        for name, entry in described.items():
            if name and _shapes(program, entry) & {str, int, list, type(None)}:
                advice = "Give it a schema, or move it out of `properties` if it is meant for the whole tool."
                yield Finding(entry, f"{REFUSED} the property `{name}` is not a schema.", advice)


def _shapes(program: Program, node: ast.expr) -> set[type]:
    """The JSON types that it is seen to have. None counts only where it is written, as a variable may be tested."""
    found: set[type] = {type(node.value)} if isinstance(node, ast.Constant) else set()
    for value in program.origins(node):
        if isinstance(value, Const) and value.value is not None:
            found.add(type(value.value))
        elif isinstance(value, Display):
            found.add(dict if is_mapping(value) else list)
    return found
