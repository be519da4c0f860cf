"""The overrides that show the text of named exception classes, for messages that cannot be mended at their source."""

from __future__ import annotations

import ast
import re
from pathlib import Path

from mcp_migrate.api import (
    Edit,
    Failure,
    InsertAfter,
    InsertBefore,
    Program,
    fresh_name,
    helper,
    imported,
    indented,
    is_within,
    module_of,
    remembered,
    span,
)

from ..templates import template
from ..usage.handlers import KINDS, handlers_of
from ..usage.sdk_side import imports_sdk
from ..usage.servers import Server, servers
from ..usage.subclassing import replace_class
from .error_causes import Cause, Causes, needs_its_module, told_apart
from .error_imports import package_of
from .error_plan import can_show, classes_to_name, mended_at_source
from .expected_text import is_expected_by_a_test
from .get_context_uses import keeping_get_context
from .lost_text import Loss, is_protocol_error, losses, session_calls
from .own_boundary import converts_protocol_errors, keeps_all_text, passages

MEMBERS = {"resource": "ResourceCauses", "prompt": "PromptCauses", "completion": "CompletionCauses"}
ANY_CAUSE = "cause is not None"


def with_boundary(program: Program, server: Server) -> list[Edit]:
    """Give the server its boundary, and `get_context` if that must stay a method: in its own class, or else in a new one."""
    if isinstance(cls := server.site, ast.ClassDef):
        added = _members(program, [server], in_place=True)
        if not any(server.overrides(name) for code in added for name in re.findall(r"(?m)^(?:async )?def (\w+)", code)):
            return [InsertAfter(cls.body[-1], f"\n{code}") for code in added]
    if not all(map(program.library.owns, program.symbols(server.base))):
        return []  # As where the `fastmcp` package is tried first. A subclass of the SDK's would put that out of use.
    if _is_in_place(program, server):
        return _defined_in_place(program, server)
    return replace_class(program, server.base, _subclass(program, _home(program, server)), "AppServer")


def _is_in_place(program: Program, server: Server) -> bool:
    """Not among the shared helpers, whose other users must not load what it imports."""
    return imports_sdk(program, module_of(server.site)) and _needs_own_imports(program, _home(program, server))


@remembered
def _needs_own_imports(program: Program, home: Path) -> bool:
    group = [server for server in servers(program) if _home(program, server) == home]
    return any(needs_its_module(program, cause) for kind in KINDS for cause in _causes(program, group, kind))


def _defined_in_place(program: Program, server: Server) -> list[Edit]:
    module = module_of(server.site)
    group = [other for other in servers(program) if module_of(other.site) is module]
    first = next(top for top in module.tree.body if any(is_within(other.site, top) for other in group))
    name = fresh_name("AppServer", first)
    definition = _gap_before(first) + _class(program, name, group, in_place=True) + "\n\n"
    return [InsertBefore(first, definition), *replace_class(program, server.base, name, name)]


def _gap_before(statement: ast.stmt) -> str:
    """What is missing of the two blank lines that a class has above it."""
    file, start, _ = span(statement)
    above = file.text[:start]
    return "\n" * max(0, 3 - above[len(above.rstrip()) :].count("\n"))


@remembered
def left_to_boundary(program: Program, server: Server, kind: str) -> list[Failure]:
    """A server that a test builds needs a boundary only for the messages that tests expect."""
    found = []
    for loss in losses(program):
        if (loss.server, loss.kind) == (server, kind):
            found += [failure for failure in loss.failures if _is_left(program, loss, failure)]
    return found


def _is_left(program: Program, loss: Loss, failure: Failure) -> bool:
    if failure in mended_at_source(program):
        return False
    if module_of(loss.server.site).is_test and not module_of(failure).is_test:
        return is_expected_by_a_test(program, failure, module_of(loss.server.site))
    return True


@remembered
def _home(program: Program, server: Server) -> Path:
    """Servers with one home share one subclass."""
    module = module_of(server.site)
    if not module.is_test:
        return package_of(program, module)
    sites = (module_of(other.site) for other in servers(program))
    homes = {package_of(program, site) for site in sites if not site.is_test and site.root == module.root}
    left = (failure for kind in KINDS for failure in left_to_boundary(program, server, kind))
    has_own_errors = any(module_of(failure).is_test for failure in left) or session_calls(program, server)
    return module.path if len(homes) != 1 or has_own_errors else homes.pop()


@remembered
def _subclass(program: Program, home: Path) -> str:
    group = [server for server in servers(program) if _home(program, server) == home]
    sharing = [server for server in group if not _is_in_place(program, server)]
    return helper("AppServer", _class(program, "AppServer", sharing, in_place=False))


def _class(program: Program, name: str, group: list[Server], in_place: bool) -> str:
    base = f"{imported('mcp.server.mcpserver', 'MCPServer')}[{imported('typing', 'Any')}]"
    body = [f'"""{_purpose(program, group)}"""', *_members(program, group, in_place)]
    return f"class {name}({base}):\n" + "\n\n".join(map(indented, body))


def _purpose(program: Program, group: list[Server]) -> str:
    if keeps_all_text(program) and any(lacks_boundary(program, server, kind) for server in group for kind in KINDS):
        errors = "sends clients the text of every error"
    elif any(_causes(program, group, kind) for kind in KINDS):
        errors = "sends clients this project's error messages"
    elif any(_leaks_protocol_errors(program, server) for server in group):
        errors = "reports a tool's protocol error as a failed result"
    else:
        return "A server whose `get_context` gives the current request's context."
    if keeping_get_context(program).isdisjoint(group):
        return f"A server that {errors}."
    return f"A server that {errors}.\n\nIts `get_context` gives the current request's context.\n"


def _members(program: Program, group: list[Server], in_place: bool) -> list[str]:
    members = []
    methods: dict[Causes, str] = {}
    for kind in KINDS:
        causes = told_apart(program, _causes(program, group, kind), in_place)
        if keeps_all_text(program):
            test = ANY_CAUSE if any(lacks_boundary(program, server, kind) for server in group) else ""
        elif causes.is_short:
            test = causes.test()
        else:
            name = methods.setdefault(causes, f"_is_shown_for_{kind}" if methods else "_is_shown")
            test = f"self.{name}(cause)"
        members.append(_member(program, group, kind, test))
    members += [causes.method(name) for causes, name in methods.items()]
    if not keeping_get_context(program).isdisjoint(group):
        members.append(template("app_server").body("AmbientContext"))
    return [member for member in members if member]


def _member(program: Program, group: list[Server], kind: str, test: str) -> str | None:
    """The test is empty if there is nothing to show."""
    name = MEMBERS.get(kind, "ToolCauses") if test else None
    if kind == "tool" and any(_leaks_protocol_errors(program, server) for server in group):
        name = "ToolCausesAndProtocolErrors" if test else "ToolProtocolErrors"
    if not name:
        return None
    return template("app_server").body(name, IS_SHOWN=test)


def _leaks_protocol_errors(program: Program, server: Server) -> bool:
    if any(is_protocol_error(program, failure) for failure in left_to_boundary(program, server, "tool")):
        return True
    return bool(session_calls(program, server)) and not converts_protocol_errors(program, server)


def lacks_boundary(program: Program, server: Server, kind: str) -> bool:
    return bool(handlers_of(program, server, kind)) and not passages(program, server, kind)


def _causes(program: Program, group: list[Server], kind: str) -> set[Cause]:
    return {cause for server in group for cause in _causes_for(program, server, kind)}


@remembered
def _causes_for(program: Program, server: Server, kind: str) -> set[Cause]:
    found: set[Cause] = set()
    if keeps_all_text(program):
        return found
    here = module_of(server.site)
    for failure in left_to_boundary(program, server, kind):
        is_converted = kind == "tool" and is_protocol_error(program, failure)
        if not is_converted and can_show(program, server, kind, failure):
            found.update(Cause(cls, here, module_of(failure)) for cls in classes_to_name(program, failure))
    return found
