"""The edits that turn one use of a low-level decorator into a handler."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    AddItem,
    Edit,
    InsertAfter,
    Program,
    Remove,
    Rename,
    Replace,
    block_of,
    call_taking,
    copy,
    helper,
    imported,
    indented,
    is_load,
    is_super,
    last_name,
    module_of,
    remembered,
    scope_of,
)

from ..templates import template
from ..usage.registrations import METHODS, Registration, registrations
from . import errors
from .adapters import adapter_body, definition, takes_request
from .current import context_reads
from .in_place import as_handler
from .lookups import is_looked_up
from .results import return_type
from .signatures import CONTEXT_TYPE, adding, gap_at, parameter_for
from .sites import Site, sites
from .tool_calls import validate_input_of


def converted(program: Program, registration: Registration) -> list[Edit]:
    site = sites(program).get(registration.access.node)
    return _at_site(program, site) if site else _with_own_decorator(program, registration)


def _server(registration: Registration) -> str:
    receiver = registration.access.receiver
    return "self" if is_super(receiver) else copy(receiver)


def _at_site(program: Program, site: Site) -> list[Edit]:
    registration, function = site.registration, site.registration.decorated
    server, gap = _server(registration), gap_at(site.statement)
    endpoint = METHODS[registration.kind]
    code = adding(server, endpoint, site.handler)
    if classes := _shown_errors(program, site):
        code += "\n" + errors.boundary(server, classes)
    edits = list(_failing(program, site).edits)
    if site.owned and site.is_in_place:
        edits += as_handler(program, registration, site.owned, server)
    else:
        context_edits = _passing_context(program, site)
        validate_input = validate_input_of(registration)
        body = adapter_body(program, [registration], server, site.function, validate_input, bool(context_edits))
        if isinstance(scope_of(site.statement), ast.Module):
            body = f'"""Handle {endpoint.name}."""\n{body}'
        code = f"{definition(site.handler, endpoint, return_type(registration.kind), body)}\n{gap}{code}"
        edits += context_edits
    if function is None or registration.call is None:
        return [*edits, InsertAfter(site.statement, gap + code), Remove(site.statement)]
    if function.name != site.function:
        edits.append(Rename(function, function.name, site.function))
    below = gap if function is not block_of(function)[-1] else ""
    return [*edits, Remove(registration.call), InsertAfter(function, gap + code + below)]


def _passing_context(program: Program, site: Site) -> list[Edit]:
    """Give the function a first parameter for the request that it reads."""
    function = site.owned
    reads = context_reads(program, function) if function else []
    if not function or not reads:
        return []
    ctx = parameter_for(function, "ctx", reads)
    first = function.args.args[0] if function.args.args else None
    return [AddItem(function, f"{ctx.name}: {CONTEXT_TYPE}", before=first), *ctx.edits]


def _failing(program: Program, site: Site) -> errors.Failing:
    registration = site.registration
    if registration.kind in ("call_tool", "progress_notification"):
        return errors.Failing([], [])
    if not registration.functions:
        return errors.Failing([], ["Exception"] if _may_raise(site) else [])
    may_rewrite = site.owned is not None and not is_looked_up(program, METHODS[registration.kind])
    return errors.failing(program, registration.functions, site.statement, may_rewrite)


def _may_raise(site: Site) -> bool:
    """For a function that the model cannot see. A test's mock raises only if it is told to."""
    module = module_of(site.statement)
    if not module.is_test:
        return True
    return any(last_name(access.value) == site.function for access in module.attributes.get("side_effect", ()))


def _shown_errors(program: Program, site: Site) -> list[str]:
    """The last handler of a block that needs the middleware installs it for them all."""
    block, server = block_of(site.statement), ast.dump(site.registration.access.receiver)
    needy = []
    for other in sites(program).values():
        same = other.statement in block and ast.dump(other.registration.access.receiver) == server
        if same and _failing(program, other).classes:
            needy.append(other)
    if needy[-1:] != [site]:
        return []
    return [name for other in needy for name in _failing(program, other).classes]


def _with_own_decorator(program: Program, registration: Registration) -> list[Edit]:
    """For a use in a loop, in a class body, or under another decorator, where no handler can stand beside it."""
    decorator = _own_decorator(program, registration.kind)
    call, node, server = registration.call, registration.access.node, _server(registration)
    if not decorator:
        return []
    if call:
        return [Replace(call, f"{decorator}({', '.join([server, *map(copy, call.keywords)])})")]
    bound = f"{imported('functools', 'partial')}({decorator}, {server})"
    if isinstance(node, ast.Attribute) and is_load(node) and not module_of(node).is_test:
        return [Replace(node, bound)]
    lookup = call_taking(node)
    if isinstance(node, ast.Constant) and lookup and last_name(lookup.func) == "getattr":
        return [Replace(lookup, bound)]
    return []


@remembered
def _own_decorator(program: Program, kind: str) -> str:
    """Empty if its functions differ in whether they take the request."""
    group = [use for use in registrations(program) if use.kind == kind and use.access.node not in sites(program)]
    if len(takes_request(program, group)) > 1:
        return ""
    has_option = kind == "call_tool" and any(not use.call or use.call.keywords for use in group)
    body = adapter_body(program, group, "server", "function", "validate_input" if has_option else "True", False)
    code = definition("handle", METHODS[kind], return_type(kind), body) + "\n\n"
    code += adding("server", METHODS[kind], "handle")
    if kind not in ("call_tool", "progress_notification") and any(_raises(program, use) for use in group):
        code += "\n" + errors.boundary("server", ["Exception"])
    original, name = "register_checked" if has_option else "register", f"register_{kind}"
    return helper(name, template("lowlevel").source(original, ADAPTER=indented(code, 2).lstrip(), **{original: name}))


def _raises(program: Program, registration: Registration) -> bool:
    if not registration.functions:
        return True
    return bool(errors.failing(program, registration.functions, registration.access.node, False).classes)
