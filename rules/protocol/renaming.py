"""The finding that gives a field its snake_case name."""

from __future__ import annotations

import ast

from mcp_migrate.api import Finding, Program, Rename, enclosing

from .. import sdk

SDK_ALONE = {
    *("inputSchema", "outputSchema", "structuredContent", "isError", "serverInfo", "uriTemplate", "resourceTemplates"),
    *("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint", "listChanged", "requestedSchema"),
    *("modelPreferences", "includeContext", "costPriority", "speedPriority", "intelligencePriority", "elicitationId"),
    *("progressToken", "taskSupport"),
}
"""Other libraries have the rest of the names too, such as `mimeType` and `requestId`."""


def renamed(node: ast.AST, name: str, effect: str = "", safe: bool = True) -> Finding:
    new = sdk.snake_case(name)
    return Finding(node, f"`{name}` is `{new}` on v2{effect}.", f"Write `{new}`.", [Rename(node, name, new)], safe)


def is_inherited_field(program: Program, node: ast.AST, name: str) -> bool:
    """Whether the class around the node has that field from a protocol type."""
    cls = enclosing(node, ast.ClassDef)
    return cls is not None and not set(sdk.renamed_fields()[name]).isdisjoint(program.lineage(cls))
