"""The handler for tools/call: checking against the listed tool's schemas, and turning exceptions into results."""

from __future__ import annotations

import ast

from mcp_migrate.api import Object, Program, block_of, copy, keyword, module_of, remembered

from .. import sdk
from ..templates import template
from ..usage.linting import is_enabled
from ..usage.registrations import Registration, registrations
from .results import request_parameter, tool_result
from .shapes import is_held_to_plain_tools, is_repeatable, shapes
from .sites import sites


def tool_call(program: Program, group: list[Registration], server: str, call: str, validate_input: str) -> str:
    """The handler's body. `validate_input` is the code of that option."""
    found = shapes(program, group)
    has_tools = any(_is_validated(program, registration) for registration in group)
    checks_output = has_tools and found != {"result"} and any(_has_output_schemas(program, use) for use in group)
    listing = _listing(program, group, server)
    wrapped = tool_result(program, found - {"result"}, "output") if checks_output else tool_result(program, found, call)
    return template("lowlevel").body(
        "tool_call",
        LISTING=listing,
        LISTED="listing" if checks_output else listing,
        CHECKS_INPUT=has_tools and validate_input != "False",
        ALWAYS=validate_input == "True",
        VALIDATE_INPUT=validate_input,
        CHECKS_OUTPUT=checks_output,
        OUTPUT=call,
        RESULT="result" in found,
        WRAPPED=wrapped,
        LOGS=is_enabled(program, group[0].access.node, "BLE001"),  # It allows `except Exception` only with a log.
        ELICITS_URLS=bool(program.mentioning("UrlElicitationRequiredError")),
    )


def validate_input_of(registration: Registration) -> str:
    given = keyword(registration.call, "validate_input") if registration.call else None
    if given is None:
        return "True"
    return repr(bool(given.value.value)) if isinstance(given.value, ast.Constant) else copy(given.value)


def _is_validated(program: Program, caller: Registration) -> bool:
    if is_held_to_plain_tools(program, caller):
        return False
    return bool(_listers(program, caller) or program.mentioning("_mcp_server"))


def _has_output_schemas(program: Program, caller: Registration) -> bool:
    """Tools that are fetched from another server may have one that the source never mentions."""
    is_test = module_of(caller.access.node).is_test
    # Many projects have an `output_schema` that is nothing to do with tools.
    spelt_anew = [module_of(call) for call in program.calls_to("mcp.types.Tool") if keyword(call, "output_schema")]
    naming = [*program.mentioning("outputSchema"), *spelt_anew]
    if is_test:
        return bool(naming)
    fetching = map(module_of, program.uses_of(sdk.CLIENT_SESSION))
    return any(not module.is_test for module in [*naming, *fetching])


def _listers(program: Program, caller: Registration) -> list[Registration]:
    """The uses of `list_tools` that may be on the same server. Those in tests count only for tests."""
    found = []
    for lister in registrations(program):
        if lister.kind != "list_tools":
            continue
        if module_of(lister.access.node).is_test and not module_of(caller.access.node).is_test:
            continue
        theirs, ours = _made_at(program, lister), _made_at(program, caller)
        if not theirs or not ours or theirs & ours:
            found.append(lister)
    return found


def _made_at(program: Program, registration: Registration) -> set[ast.AST]:
    """The constructions of its server. Empty unless all are known."""
    found: set[ast.AST] = set()
    for value in program.origins(registration.access.receiver):
        if not isinstance(value, Object) or not isinstance(value.site, ast.Call):
            return set()
        found.add(value.site)
    return found


@remembered
def _is_cached(program: Program, place: ast.AST) -> bool:
    """Whether the listing comes in pages, or is too costly to make again for each call."""
    lister = next(use for use in registrations(program) if use.access.node is place)
    if module_of(place).is_test:
        return False
    for function in lister.functions:
        if not is_repeatable(program, function) or request_parameter(program, function, lister.kind):
            return True
    return not lister.functions


def remembers_tools(program: Program, lister: Registration) -> bool:
    if lister.kind != "list_tools" or not _is_cached(program, lister.access.node):
        return False
    for caller in registrations(program):
        if caller.kind != "call_tool" or lister not in _listers(program, caller) or not _is_validated(program, caller):
            continue
        if validate_input_of(caller) != "False" or _has_output_schemas(program, caller):
            return True
    return False


def remembering(server: str, listing: str) -> str:
    return f"{template('lowlevel').helper('remember_tools')}({server}, {listing})"


def _listing(program: Program, group: list[Registration], server: str) -> str:
    """The code that gives the server's tools."""
    listers = [lister for caller in group for lister in _listers(program, caller)]
    if any(_is_cached(program, lister.access.node) for lister in listers):
        return f"await {template('lowlevel').helper('known_tools')}({server}, ctx, params.name)"
    calling = sites(program).get(group[0].access.node)
    listing = sites(program).get(listers[0].access.node) if len(listers) == 1 else None
    is_beside = calling and listing and listing.statement in block_of(calling.statement)
    if listing and is_beside and ast.dump(listers[0].access.receiver) == ast.dump(group[0].access.receiver):
        return f"await {listing.handler}(ctx, None)"
    return f"await {template('lowlevel').helper('listed_tools')}({server}, ctx)"
