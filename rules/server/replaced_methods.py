"""Methods of the server that a project replaces by assignment."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Edit,
    Finding,
    History,
    Program,
    Replace,
    assigned_value,
    copy,
    helper,
    is_plain,
    module_of,
    rule,
)

from .. import sdk
from ..usage.common_names import ANY, CONTEXT
from ..usage.samples import SERVER
from .direct_calls import TAKE_CONTEXT

LISTINGS = ("list_tools", "list_resources", "list_resource_templates", "list_prompts")
FOR_DIRECT_CALLS = helper(
    "for_direct_calls",
    f'''
    def for_direct_calls(method: {ANY}, replacement: {ANY}) -> {ANY}:
        """Clients' requests, which end in their context, keep going to the server's own method."""

        async def call(*args: {ANY}, **kwargs: {ANY}) -> {ANY}:
            if args and isinstance(args[-1], {CONTEXT}):
                return await method(*args, **kwargs)
            return await replacement(*args, **kwargs)

        return call
    ''',
)


@rule(
    "replaced-method",
    before=SERVER + "mcp.call_tool = logged_call_tool",
    after="mcp.call_tool = for_direct_calls(mcp.call_tool, logged_call_tool)",
    history=History.FROM_V1,
)
def replaced_method(program: Program) -> Iterator[Finding]:
    """Requests now go through a method that is replaced on the server object, and pass it their context.

    v1 had bound its own methods at construction, so only direct callers saw the replacement. The fix keeps it
    that way. To wrap requests on purpose, override the method in a subclass, or add a middleware.
    """
    for name in (*TAKE_CONTEXT, *LISTINGS) if program.uses_of(sdk.SERVER) else ():
        for store in (each for each in program.stores(name) if not module_of(each).is_test):
            if program.is_instance(store.value, sdk.SERVER) and not _is_registered_anew(program, name):
                message = f"On v1 requests bypassed this `{name}`; on v2 they go through it."
                yield Finding(store, message, "If they are meant to, override it in a subclass.", _edits(store))
            elif name in TAKE_CONTEXT and sdk.SERVER in program.symbols(store.value):
                yield Finding(
                    store, "v2 passes the context to this method too.", "Take `context=None`, and pass it on."
                )


def _is_registered_anew(program: Program, name: str) -> bool:
    return bool(program.method_calls(sdk.LOWLEVEL, name))


def _edits(store: ast.Attribute) -> list[Edit]:
    value = assigned_value(store)
    if not value or store.attr not in TAKE_CONTEXT or not is_plain(store):
        return []
    return [Replace(value, f"{FOR_DIRECT_CALLS}({copy(store)}, {copy(value)})")]
