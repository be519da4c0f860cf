"""Whether every call that serves a server is in sight, and can take its settings."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    FUNCTIONS,
    Object,
    Program,
    Project,
    assigned_targets,
    call_taking,
    is_within,
    last_name,
    module_of,
    parameters,
    regex,
    takes_self,
)

from ..usage.constructors import is_upward
from ..usage.http_usage import HttpUsage, Serving, http_usages, is_passed_up
from .http_sources import NotMovable, Source, narrowed

LAUNCH_FILES = regex(r"(?i)dockerfile|procfile|makefile|justfile|\.(sh|ya?ml|toml|service)$")
LAUNCHED_FROM_OUTSIDE = regex(rb":\w+\.(streamable_http_app|sse_app)\b|(?<![\w-])mcp\W+run\b.*(sse|streamable)")


def check_servings(program: Program, usage: HttpUsage) -> None:
    """Raise NotMovable if not."""
    launcher = _launcher(program.project_of(usage.servers[0].site))
    if launcher and not usage.is_test:
        raise NotMovable(f"{launcher} serves it with no call that could take the settings")
    own = [serving for serving in usage.servings if usage.is_test or not module_of(serving.access).is_test]
    over_http = [serving for serving in own if serving.is_http]
    if not usage.is_test and not over_http and (not own or _is_handed_to_library(program, usage)):
        raise NotMovable("the call that serves it over HTTP is not in this project")
    if not usage.is_test and _has_unserved_instance(program, usage, own):
        raise NotMovable("the call that serves one of its instances is not in this project")
    for serving in over_http:
        access = serving.access
        if _passes_already(serving, usage.names):
            raise NotMovable("the call that serves it has settings of its own")
        if usage.is_test and not module_of(access).is_test:
            raise NotMovable("this test's server is served by the project's own code")
        if not serving.certain and has_rival(program, access.attr):
            raise NotMovable(f"the `{access.attr}()` in {module_of(access).path.name} may be another object's")


def check_reads(program: Program, usage: HttpUsage) -> None:
    """Raise NotMovable if one place reads a setting of this server and of another, where it can differ."""
    for other in http_usages(program):
        if other is usage or (other.is_test and not usage.is_test):
            continue
        for name in usage.accesses:
            shared = set(usage.reads(name)) & set(other.reads(name))
            if not usage.is_test:
                shared = {read for read in shared if not module_of(read).is_test}
            if shared and not _is_alike(usage, other, name):
                raise NotMovable(f"one place reads `{name}` of several servers")


def _is_alike(usage: HttpUsage, other: HttpUsage, name: str) -> bool:
    if any(side.writes(name) or name in side.unpacked for side in (usage, other)):
        return False
    given = [side.given.get(name, []) for side in (usage, other)]
    if not all(isinstance(value, ast.Constant) for values in given for value in values):
        return False
    return set(map(ast.dump, given[0])) == set(map(ast.dump, given[1]))


def takes_settings(usage: HttpUsage, serving: Serving) -> bool:
    """An override of `run` keeps its own signature, and passes the settings where it calls the SDK's."""
    if not serving.is_http or is_passed_up(serving):
        return False
    if module_of(serving.access).is_test and not (serving.certain and serving.call):
        return False
    overrides = [method for server in usage.servers for method in server.overrides("run")]
    return serving.access.attr != "run" or not overrides or is_within(serving.access, overrides)


def _has_unserved_instance(program: Program, usage: HttpUsage, servings: list[Serving]) -> bool:
    calls = {call: Source("") for call in usage.constructions if not is_upward(call)}
    served = {call for serving in servings for call in narrowed(program, calls, serving.access.value)}
    configured = {call_taking(value) for values in usage.given.values() for value in values}
    return any(call in configured and call not in served and not module_of(call).is_test for call in calls)


def _passes_already(serving: Serving, names: list[str]) -> bool:
    """As in a project that is half ported. Which of the two values is meant, only a person knows."""
    call = serving.call or call_taking(serving.access)
    if not call or (not serving.call and last_name(call.func) != "partial"):
        return False
    return any(given.arg in names for given in call.keywords)


def _launcher(project: Project) -> str:
    """The name of a file that starts the server over HTTP from a command line."""
    tree = project.tree
    for path in project.paths:
        if not LAUNCH_FILES.search(path.name) or not tree.mentions_library(path) or path in tree.failures:
            continue
        if LAUNCHED_FROM_OUTSIDE.search(tree.read(path)):
            return path.name
    return ""


def has_rival(program: Program, method: str) -> bool:
    """Whether a call of that method with a transport can mean something other than the SDK's."""
    for module in program.mentioning(method):
        for found in module.definitions.get(method, ()):
            if module.is_test or not isinstance(found, FUNCTIONS) or not takes_self(found):
                continue
            if method != "run" or "transport" in [parameter.arg for parameter in parameters(found)]:
                return True
    return bool(program.uses_of("fastmcp.FastMCP"))


def _is_handed_to_library(program: Program, usage: HttpUsage) -> bool:
    sites = [server.site for server in usage.servers]
    names = {last_name(target) for site in sites for target in assigned_targets(site)}
    for name in names:
        for use in filter(lambda use: _is_given_to_library(program, use), program.mentions(name)):
            if any(isinstance(value, Object) and value.site in sites for value in program.origins(use)):
                return True
    return False


def _is_given_to_library(program: Program, use: ast.expr) -> bool:
    taker = call_taking(use)
    if not taker or module_of(use).is_test:
        return False
    return any(not name.startswith(("mcp.", "builtins.", "typing.")) for name in program.symbols(taker.func))
