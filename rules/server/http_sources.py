"""What each constructor call gives for an HTTP setting, and the edits that take the settings out of it."""

from __future__ import annotations

import ast
from typing import NamedTuple

from mcp_migrate.api import (
    Edit,
    Object,
    Program,
    RemoveItem,
    Replace,
    assigned_targets,
    assigned_value,
    call_taking,
    copy,
    dominates,
    function_of,
    imported,
    is_plain,
    item_of,
    last_name,
    literal,
    module_of,
    own_nodes,
    reaching,
    scope_of,
    starts_at,
    uses,
)

from .. import sdk
from ..usage.arguments import ENVIRONMENT_READS, all_arguments, bind
from ..usage.constructors import is_upward
from ..usage.http_usage import SETTINGS, HttpUsage
from ..usage.mappings import unpacked_keywords
from .http_carrying import call_that_gave
from .http_handed_in import handed_in

NUMBERS = {
    "port": "int",
    "retry_interval": "int",
    "max_request_body_size": "int",
    "max_sessions": "int",
    "session_idle_timeout": "float",
}
FLAGS = ("json_response", "stateless_http")


class NotMovable(Exception):
    """No plain rewrite keeps what the project does. The message says why."""


class Source(NamedTuple):
    """A value for a setting. It is the same wherever it is written, unless it has a `node` or `is_local`."""

    template: str
    """Code, in which `{}` stands for the node."""
    node: ast.expr | None = None
    is_local: bool = False
    """Whether the code has to run just before the constructor."""

    def spelt(self, node_code: str) -> str:
        return self.template.replace("{}", node_code)

    @property
    def code(self) -> str:
        return self.spelt(copy(self.node)) if self.node else self.template


Sources = dict[ast.Call, Source]


def default_of(usage: HttpUsage, name: str) -> str:
    return '"0.0.0.0"' if name == "host" and usage.listens_everywhere else SETTINGS[name]


def sources_of(program: Program, usage: HttpUsage, name: str) -> Sources:
    """By the calls that decide the setting: a subclass's own constructor if it takes part, else its callers."""
    upward = [call for call in usage.constructions if is_upward(call)]
    outer = [call for call in usage.constructions if not is_upward(call)]
    deciding = upward if is_decided_upward(program, usage, name) or not outer else outer
    if deciding is upward and any(set(upward).isdisjoint(server.constructions) for server in usage.servers):
        raise NotMovable("a subclass decides the settings of only some of the servers that are served together")
    return {call: _source(program, usage, call, name) for call in deciding}


def narrowed(program: Program, sources: Sources, server: ast.expr | None) -> Sources:
    """Those that can have built this server. If that is not known, the project's own rather than its tests'."""
    sites = {getattr(value, "site", None) for value in program.origins(server)} if server else set()
    sites = _returned_by_factory(program, sources, server) or sites
    if sites and sites <= sources.keys():
        return {call: source for call, source in sources.items() if call in sites}
    return {call: source for call, source in sources.items() if not module_of(call).is_test} or sources


def _returned_by_factory(program: Program, sources: Sources, server: ast.expr | None) -> set[ast.AST | None]:
    """The call in a factory that keeps its server in a global, and returns that."""
    made = call_that_gave(server)
    factories = program.functions(made.func) if made else []
    calls = [call for call in sources if [function_of(call)] == factories]
    if len(calls) != 1:
        return set()
    names = [last_name(target) for target in assigned_targets(calls[0])]
    for node in own_nodes(factories[0]):
        if isinstance(node, ast.Return) and not (last_name(node.value) in names and dominates(calls[0], node)):
            return set()
    return {calls[0]}


def is_decided_upward(program: Program, usage: HttpUsage, name: str) -> bool:
    upward = [call for call in usage.constructions if is_upward(call)]
    return any(name in bind(call, sdk.SERVER) or _mapping_with(program, usage, call, name) for call in upward)


def _source(program: Program, usage: HttpUsage, call: ast.Call, name: str) -> Source:
    written = bind(call, sdk.SERVER).get(name)
    if written:
        return Source(_conversion(program, name, written), written)
    if handed := handed_in(program, usage, name):
        return Source(_conversion(program, name, handed), handed)
    presets = [preset for server in usage.servers if call in server.constructions for preset in server.presets]
    preset = next((preset.value for preset in presets if preset.arg == name), None)
    mapping = _mapping_with(program, usage, call, name)
    if mapping and (preset or not is_plain(mapping)):
        raise NotMovable(f"`{name}` comes in a mapping that is built on the spot")
    if mapping:
        return _from_mapping(program, usage, mapping, name)
    if preset and not isinstance(preset, ast.Constant):
        raise NotMovable(f"`{name}` is computed for a `partial`")
    return Source(literal(preset.value) if isinstance(preset, ast.Constant) else default_of(usage, name))


def _from_mapping(program: Program, usage: HttpUsage, mapping: ast.expr, name: str) -> Source:
    method = "pop" if _is_used_up(mapping) else "get"
    lookup = f"{ast.unparse(mapping)}.{method}({literal(name)}, {default_of(usage, name)})"
    call = next(call for call in usage.constructions if any(given.value is mapping for given in call.keywords))
    values = [value for key, value in all_arguments(program, call, sdk.SERVER) if key == name]
    conversion = max((_conversion(program, name, value) for value in values), key=len, default="{}")
    return Source(conversion.replace("{}", lookup), is_local=True)


def _mapping_with(program: Program, usage: HttpUsage, call: ast.Call, name: str) -> ast.expr | None:
    places = unpacked_keywords(program, call).get(name, ())
    if not any(place in usage.unpacked.get(name, ()) for place in places):
        return None
    mappings = [given.value for given in call.keywords if not given.arg]
    if len(mappings) > 1:
        raise NotMovable(f"`{name}` comes in one of several mappings")
    return mappings[0]


def _is_used_up(mapping: ast.expr) -> bool:
    """Whether it is a function's own dict, which nothing reads once the server is built."""
    function = function_of(mapping)
    if not isinstance(mapping, ast.Name) or not function:
        return False
    for binding in reaching(mapping):
        is_display = isinstance(assigned_value(binding), ast.Dict) and scope_of(binding) is function
        if not is_display and binding is not function.args.kwarg:
            return False
    others = [use for use in uses(mapping.id, mapping) if use is not mapping]
    return all(starts_at(use) < starts_at(mapping) and not call_taking(use) for use in others)


def _conversion(program: Program, name: str, value: ast.expr) -> str:
    """v1's constructor turned text into numbers and flags. `run()` does not."""
    if not _may_be_text(program, value):
        return "{}"
    if name in NUMBERS:
        return NUMBERS[name] + "({})"
    if name in FLAGS:
        return imported("pydantic", "TypeAdapter") + "(bool).validate_python({})"
    return "{}"


def _may_be_text(program: Program, value: ast.expr) -> bool:
    if isinstance(value, ast.Subscript) and program.symbols(value.value) & {"os.environ", "sys.argv"}:
        return True
    return not program.is_instance(value, "builtins.int") and any(map(_is_text, program.origins(value)))


def _is_text(value: object) -> bool:
    if isinstance(value, Object):
        return value.cls in (*ENVIRONMENT_READS, "builtins.str")
    return isinstance(getattr(value, "value", None), str)


def removals(program: Program, usage: HttpUsage, commented: set[ast.expr]) -> list[Edit]:
    """`commented` are the values whose comment goes along with them."""
    edits: list[Edit] = []
    for name, values in usage.given.items():
        for value in values:
            call = call_taking(value)
            is_taken_by_subclass = call and not is_upward(call) and is_decided_upward(program, usage, name)
            if not is_taken_by_subclass:
                edits.append(RemoveItem(item_of(value), comment_moved=value in commented))
    handed = {name: handed_in(program, usage, name) for name in usage.names}
    edits += [RemoveItem(item_of(value)) for value in handed.values() if value]
    for call in usage.constructions:
        mappings = {name: _mapping_with(program, usage, call, name) for name in usage.names if not handed[name]}
        names = [name for name, mapping in mappings.items() if mapping]
        if not is_upward(call):
            names = [name for name in names if not is_decided_upward(program, usage, name)]
        mapping = mappings[names[0]] if names else None
        if mapping and not _is_used_up(mapping):
            edits.append(_without(program, call, mapping, names))
    return edits


def _without(program: Program, call: ast.Call, mapping: ast.expr, names: list[str]) -> Edit:
    if unpacked_keywords(program, call).keys() <= set(names):
        return RemoveItem(item_of(mapping))
    listed = ", ".join(map(literal, names))
    test = f"key not in ({listed})" if len(names) > 1 else f"key != {listed}"
    return Replace(mapping, f"{{key: value for key, value in {copy(mapping)}.items() if {test}}}")
