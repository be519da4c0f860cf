"""Test doubles of a request's `meta`, which have to become dicts with the code that reads them."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    Finding,
    Program,
    Replace,
    assigned_value,
    copy,
    function_of,
    is_load,
    is_mock,
    last_name,
    module_of,
    parent,
    walk,
)

from .. import sdk
from ..usage.evidence import Evidence, accesses, is_double

MESSAGE, ADVICE = "This test double has attributes where v2's `meta` has keys.", "Give it a dict as `meta`."


def key_for(name: str) -> str:
    return '"progress_token"' if name == "progressToken" else f'"{name}"'


def as_dict(call: ast.Call) -> str:
    """The call's keywords as a dict."""
    entries = []
    for given in call.keywords:
        entries.append(f"{key_for(given.arg)}: {copy(given.value)}" if given.arg else f"**{copy(given.value)}")
    return f"{{{', '.join(entries)}}}"


def is_faked(program: Program, node: ast.expr) -> bool:
    return module_of(node).is_test and any(is_mock(value) or is_double(value) for value in program.values(node))


def doubles(program: Program, reads_meta: bool) -> Iterator[Finding]:
    """`reads_meta` says whether the project takes keys from the real one."""
    stores = dict(_stores_on_meta(program)) if reads_meta else {}
    stores.update(_stores_of_client_id(program))
    started = set()
    for store in program.in_order(stores):
        statement, value = parent(store), assigned_value(store)
        if not statement or not value:
            continue
        variable = next(node.id for node in walk(store) if isinstance(node, ast.Name))
        owner = function_of(store), variable
        if owner in started:
            code = f"{stores[store]}[{key_for(store.attr)}] = {copy(value)}"
        else:
            code = f"{stores[store]} = {{{key_for(store.attr)}: {copy(value)}}}"
        started.add(owner)
        yield Finding(store, MESSAGE, ADVICE, [Replace(statement, code)])
    if not reads_meta:
        return
    assigned = map(assigned_value, program.attributes("meta"))
    passed = [given.value for given in program.keywords("meta")]
    for made in (*assigned, *passed):
        if isinstance(made, ast.Call) and is_faked(program, made) and not made.args:
            yield Finding(made, MESSAGE, ADVICE, [Replace(made, as_dict(made))])


def _stores_on_meta(program: Program) -> Iterator[tuple[ast.Attribute, str]]:
    """`double.meta.key = ...`, with the code for that `meta`."""
    for meta in program.attributes("meta"):
        store = parent(meta)
        if isinstance(store, ast.Attribute) and not is_load(store) and is_faked(program, meta):
            yield store, copy(meta)


def _stores_of_client_id(program: Program) -> Iterator[tuple[ast.Attribute, str]]:
    """`double.client_id = ...`, if the project reads the real one, which `fix` takes from the `meta`."""
    reads = accesses(program, "client_id", sdk.CONTEXT)
    if not any(read.evidence is Evidence.SDK and not module_of(read.node).is_test for read in reads):
        return
    for store in program.attributes("client_id"):
        if not is_load(store) and _is_context(program, store.value):
            yield store, f"{copy(store.value)}.request_context.meta"


def _is_context(program: Program, node: ast.expr) -> bool:
    return is_faked(program, node) and any(word in last_name(node).lower() for word in ("ctx", "context"))
