"""A name, version and instructions that stand only in `InitializationOptions`, which only the handshake reads."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    NONE,
    AddItem,
    Edit,
    Finding,
    InsertBefore,
    Object,
    Program,
    Replace,
    Severity,
    argument,
    assigned_value,
    bindings,
    call_of,
    call_taking,
    copy,
    is_load,
    is_none,
    is_plain,
    keyword,
    module_of,
    nodes_in,
    onward,
    parent,
    rule,
    scope_of,
    starts_at,
    statement_of,
    unpacked,
)

from .. import sdk
from ..usage.arguments import bind
from ..usage.constructors import constructor_calls
from ..usage.mappings import keys_of, value_for
from ..usage.subclassing import patches_of

MEMBERS = {
    "server_name": "name",
    "server_version": "version",
    "instructions": "instructions",
    "website_url": "website_url",
    "icons": "icons",
}
"""The server's own attribute for each option."""
ADVICE = "Give the same to `Server(...)`."

Passed = dict[tuple[ast.Call, str], ast.expr]
"""What each construction gets for a member. A server with several transports has several options."""


@rule(
    "initialization-options",
    before='from mcp.server import InitializationOptions, Server\n\nserver = Server("tides")\n'
    'options = InitializationOptions(server_name="tides", server_version="1.0", capabilities=server.get_capabilities())',
    after='server = Server("tides", version="1.0")',
    on_both="same",
)
def initialization_options(program: Program) -> Iterator[Finding]:
    """A client of 2026-07-28 makes no handshake, and so never sees what `InitializationOptions` says.

    It gets the name, version and instructions of the `Server` itself. The fix gives them to the server.
    """
    passed: Passed = {}
    for options in program.calls_to(sdk.INITIALIZATION_OPTIONS):
        server = _server_of(program, options)
        if server is None or module_of(options).is_test:
            continue
        made = _construction(program, server)
        missing = [given for given in options.keywords if _is_missing(program, given, made)]
        if not missing:
            continue
        names = ", ".join(f"`{given.arg}`" for given in missing)
        message = f"Clients of 2026-07-28 do not get {names} from here, but what the server itself has."
        edits: list[Edit] = []
        if _is_named_at(server, options):
            for given in missing:
                edits += _giving(program, given, ast.unparse(server), made, passed)
        severity = None if any(_is_lost(given, made) for given in missing) else Severity.WARNING
        yield Finding(missing[0], message, ADVICE, edits, severity=severity)
    for place, options, given in _set_afterwards(program):
        server = _server_of(program, options)
        if server is None or not _is_missing(program, given, _construction(program, server)):
            continue
        message = f"Clients of 2026-07-28 do not get `{given.arg}` from here, but what the server itself has."
        edits = []
        if _is_named_at(server, place) and is_plain(given.value):
            setting = f"{ast.unparse(server)}.{MEMBERS[given.arg or '']} = {copy(given.value)}"
            edits = [InsertBefore(statement_of(place), setting)]
        yield Finding(place, message, ADVICE, edits)


def _set_afterwards(program: Program) -> Iterator[tuple[ast.AST, ast.Call, ast.keyword]]:
    """By `options.instructions = ...` or `model_copy`: the place, the call that made the options, and what is given."""
    for made in (
        *program.calls_to(sdk.INITIALIZATION_OPTIONS),
        *program.method_calls(sdk.LOWLEVEL, "create_initialization_options"),
    ):
        if module_of(made).is_test:
            continue
        for options in _with_copies(program, made):
            member = parent(options)
            if not isinstance(member, ast.Attribute):
                continue
            if value := assigned_value(member):
                yield member, made, ast.keyword(member.attr, value)
            elif (copied := _copy_of(options)) and (update := keyword(copied, "update")):
                yield from ((key, made, given) for key, given in _entries(program, update.value))


def _entries(program: Program, mapping: ast.expr) -> Iterator[tuple[ast.AST, ast.keyword]]:
    for name, keys in keys_of(program, mapping).items():
        for key in keys:
            if value := value_for(key):
                yield key, ast.keyword(name, value)


def _with_copies(program: Program, options: ast.expr) -> list[ast.expr]:
    found = onward(program, options)
    for use in found:
        if copied := _copy_of(use):
            found += [later for later in onward(program, copied) if later not in found]
    return found


def _copy_of(options: ast.expr) -> ast.Call | None:
    member = parent(options)
    return call_of(member) if isinstance(member, ast.Attribute) and member.attr == "model_copy" else None


def _is_lost(given: ast.keyword, made: ast.Call | None) -> bool:
    """Otherwise the client only sees another label."""
    if given.arg == "server_version":
        return made is not None and not unpacked(made) and "version" not in bind(made, sdk.LOWLEVEL)
    return given.arg == "instructions"


def _server_of(program: Program, options: ast.Call) -> ast.expr | None:
    """The server that runs with these options, or else whose capabilities they hold."""
    found = []
    for use in _with_copies(program, options):
        run = call_taking(use)
        if run and isinstance(run.func, ast.Attribute) and run.func.attr == "run":
            found.append(run.func.value)
    capabilities = argument(options, "capabilities")
    if isinstance(capabilities, ast.Name):
        capabilities = next(map(assigned_value, program.definitions(capabilities)), None)
    if isinstance(capabilities, ast.Call) and isinstance(capabilities.func, ast.Attribute):
        found.append(capabilities.func.value)
    servers = [server for server in found if program.is_instance(server, sdk.LOWLEVEL)]
    return next((server for server in servers if _is_named_at(server, options)), next(iter(servers), None))


def _is_named_at(server: ast.expr, options: ast.AST) -> bool:
    """Whether a statement just above the options can set the server's attributes."""
    if module_of(server) is not module_of(options) or scope_of(options) is not scope_of(statement_of(options)):
        return False
    for name in _names_in(server):
        found = bindings(name.id, options)
        if found != bindings(name.id, name):
            return False
        if any(scope_of(binding) is scope_of(options) and starts_at(binding) > starts_at(options) for binding in found):
            return False
    return is_plain(server)


def _names_in(code: ast.expr) -> list[ast.Name]:
    return nodes_in(code, ast.Name)


def _construction(program: Program, server: ast.expr) -> ast.Call | None:
    """The one `Server(...)` that it can come from."""
    sites = {value.site if isinstance(value, Object) else None for value in program.origins(server) - NONE}
    return next((call for call in program.calls_to(sdk.LOWLEVEL) if {call} == sites), None)


def _is_missing(program: Program, given: ast.keyword, made: ast.Call | None) -> bool:
    member = MEMBERS.get(given.arg or "")
    if member is None or is_none(given.value):
        return False
    if isinstance(given.value, ast.Attribute) and program.is_instance(given.value.value, sdk.LOWLEVEL):
        return False
    own = [store for store in program.members(sdk.LOWLEVEL, member) if not is_load(store)]
    values = [assigned_value(store) for store in own]
    constructions = [made] if made else constructor_calls(program, sdk.LOWLEVEL)
    values += [bind(call, sdk.LOWLEVEL).get(member) for call in constructions]
    return not any(_is_same(program, given.value, value) for value in values if value)


def _is_same(program: Program, first: ast.expr, second: ast.expr) -> bool:
    constants = program.constants(first)
    return ast.dump(first) == ast.dump(second) or (constants is not None and constants == program.constants(second))


def _giving(program: Program, given: ast.keyword, server: str, made: ast.Call | None, passed: Passed) -> list[Edit]:
    """A short value is repeated. A long or computed one moves, and the options read it back."""
    member, value = MEMBERS[given.arg or ""], given.value
    is_short = is_plain(value) and not (isinstance(value, ast.Constant) and member == "instructions")
    edits: list[Edit] = [] if is_short else [Replace(given, f"{given.arg}={server}.{member}")]
    if made and _can_take(program, made, member, value):
        first = passed.setdefault((made, member), value)
        if _is_same(program, first, value):
            return [*edits, AddItem(made, f"{member}={copy(first)}")]
    return [*edits, InsertBefore(statement_of(given), f"{server}.{member} = {copy(value)}")]


def _can_take(program: Program, made: ast.Call, member: str, value: ast.expr) -> bool:
    """Whether the value means the same at the construction, which has none and which no test watches."""
    if member in bind(made, sdk.LOWLEVEL) or unpacked(made) or patches_of(program, made.func):
        return False
    if module_of(made) is not module_of(value) or not is_plain(value):
        return False
    for name in _names_in(value):
        found = bindings(name.id, name)
        if len(found) != 1 or found != bindings(name.id, made) or starts_at(found[0]) > starts_at(made):
            return False
    if isinstance(value, ast.Attribute):
        is_global = all(isinstance(bindings(name.id, name)[0], ast.alias) for name in _names_in(value))
        return is_global and all(map(is_load, program.attributes(value.attr)))
    return isinstance(value, ast.Constant | ast.Name)
