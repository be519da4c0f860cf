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
    is_plain,
    module_of,
    rule,
)

from .. import sdk
from ..templates import template
from ..usage.samples import SERVER
from .overrides import TAKE_CONTEXT


@rule(
    "replaced-method",
    before=SERVER + "mcp.call_tool = logged_call_tool",
    after="mcp.call_tool = for_direct_calls(mcp.call_tool, logged_call_tool)",
    history=History.FROM_V1,
    on_both="replaced-method",
)
def replaced_method(program: Program) -> Iterator[Finding]:
    """Requests now go through a method that is replaced on the server object, and pass it their context.

    v1 had bound its own methods at construction, so only direct callers saw the replacement. The fix keeps it
    that way. To wrap requests on purpose, override the method in a subclass, or add a middleware.
    """
    if not program.uses_of(sdk.SERVER):
        return
    for name in (*TAKE_CONTEXT, *sdk.LIST_METHODS):
        for store in program.stores(name):
            if module_of(store).is_test:
                continue
            if program.is_instance(store.value, sdk.SERVER) and not _is_registered_anew(program, name):
                message = f"On v1 requests bypassed this `{name}`; on v2 they go through it."
                edits = _edits(store) if program.must_be(store.value, sdk.SERVER) else []
                yield Finding(store, message, "If they are meant to, override it in a subclass.", edits)
            elif name in TAKE_CONTEXT and sdk.SERVER in program.symbols(store.value):
                message = "v2 passes the context to this method too."
                yield Finding(store, message, "Take `context=None`, and pass it on.")


def _is_registered_anew(program: Program, name: str) -> bool:
    return bool(program.method_calls(sdk.LOWLEVEL, name))


def _edits(store: ast.Attribute) -> list[Edit]:
    value = assigned_value(store)
    if not value or store.attr not in TAKE_CONTEXT or not is_plain(store):
        return []
    choose = template("replaced_method").helper("for_direct_calls")
    return [Replace(value, f"{choose}({copy(store)}, {copy(value)})")]
