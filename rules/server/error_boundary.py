"""The overrides that show the text of named exception classes, for messages that cannot be mended at their source."""

from __future__ import annotations

import ast
import re
import sys
from pathlib import Path

from mcp_migrate.api import (
    Edit,
    Failure,
    InsertAfter,
    InsertBefore,
    Module,
    Program,
    Role,
    fresh_name,
    from_project,
    helper,
    imported,
    indented,
    is_within,
    module_of,
    parent,
    remembered,
    span,
)

from ..templates import template
from ..usage.declared import declarations
from ..usage.handlers import KINDS, handlers_of
from ..usage.loading import is_at_top, loaded_by
from ..usage.servers import Server, servers
from ..usage.subclassing import replace_class
from .error_plan import classes_to_name, mended_at_source
from .expected_text import is_expected_by_a_test
from .get_context_uses import keeping_get_context
from .lost_text import Loss, is_protocol_error, losses, session_calls
from .own_boundary import converts_protocol_errors, keeps_all_text, passages
from .raised import ExceptionClass
from .sdk_side import imports_sdk

MEMBERS = {"resource": "ResourceCauses", "prompt": "PromptCauses", "completion": "CompletionCauses"}
ANY_CAUSE = "cause is not None"


def with_boundary(program: Program, server: Server) -> list[Edit]:
    """Give the server its boundary, and `get_context` if that must stay a method: in its own class, or else in a new one."""
    if isinstance(cls := server.site, ast.ClassDef):
        added = _members(program, [server])
        if not any(server.overrides(name) for code in added for name in re.findall(r"^(?:async )?def (\w+)", code)):
            return [InsertAfter(cls.body[-1], f"\n{code}") for code in added]
    module = module_of(server.site)
    if _names_own_classes(program, _home(program, server)) and imports_sdk(program, module):
        return _defined_in_place(program, server)
    return replace_class(program, server.base, _subclass(program, _home(program, server)), "AppServer")


@remembered
def _names_own_classes(program: Program, home: Path) -> bool:
    group = [server for server in servers(program) if _home(program, server) == home]
    return any(isinstance(cls, ast.ClassDef) for kind in KINDS for cls in _named(program, group, kind))


def _defined_in_place(program: Program, server: Server) -> list[Edit]:
    """Not among the shared helpers, since the modules whose classes it imports may import those in turn."""
    module = module_of(server.site)
    group = [other for other in servers(program) if module_of(other.site) is module]
    first = next(top for top in module.tree.body if any(is_within(other.site, top) for other in group))
    name = fresh_name("AppServer", first)
    parts = [template("app_server").source("AppServer", AppServer=name), *map(indented, _members(program, group))]
    definition = _gap_before(first) + "\n\n".join(parts) + "\n\n"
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


def can_show(program: Program, server: Server, kind: str, failure: Failure) -> bool:
    if kind == "tool" and is_protocol_error(program, failure):
        return True
    classes = classes_to_name(program, failure)
    if not classes or passages(program, server, kind):
        return False
    return all(_can_import(program, server, cls, failure) for cls in classes)


def _can_import(program: Program, server: Server, cls: ExceptionClass, failure: Failure) -> bool:
    here = module_of(server.site)
    if isinstance(cls, str):
        return _is_installed(program, cls.partition(".")[0], server, module_of(failure))
    if not isinstance(parent(cls), ast.Module):
        return False
    there = module_of(cls)
    if there is here:
        return True
    is_in_reach = there in loaded_by(program, here) or _package(program, there) == _package(program, here)
    return is_in_reach and here not in loaded_by(program, there, only_at_top=True)


@remembered
def _is_installed(program: Program, library: str, server: Server, user: Module) -> bool:
    """Whether the server can import a library that this module uses, and that may be optional."""
    if library in sys.stdlib_module_names or library in ("pydantic", "mcp"):
        return True
    if declarations(program.project_of(server.site), library, Role.REQUIRED):
        return True
    here = module_of(server.site)
    is_loaded = user in loaded_by(program, here, only_at_top=True)
    go_together = is_loaded or here in loaded_by(program, user, only_at_top=True)
    return go_together and _imports_at_top(user, library)


def _imports_at_top(module: Module, library: str) -> bool:
    lines = (line for line in module.search.import_lines if is_at_top(module, line.start))
    return any(name.partition(".")[0] == library for line in lines for name in line.absolute_modules)


def _package(program: Program, module: Module) -> Path:
    return program.imports.top_package(module) or module.path


@remembered
def _home(program: Program, server: Server) -> Path:
    """Servers with one home share one subclass."""
    module = module_of(server.site)
    if not module.is_test:
        return _package(program, module)
    sites = (module_of(other.site) for other in servers(program))
    homes = {_package(program, site) for site in sites if not site.is_test and site.root == module.root}
    left = (failure for kind in KINDS for failure in left_to_boundary(program, server, kind))
    has_own_errors = any(module_of(failure).is_test for failure in left) or session_calls(program, server)
    return module.path if len(homes) != 1 or has_own_errors else homes.pop()


@remembered
def _subclass(program: Program, home: Path) -> str:
    group = [server for server in servers(program) if _home(program, server) == home]
    parts = [template("app_server").source("AppServer"), *map(indented, _members(program, group))]
    return helper("AppServer", "\n\n".join(parts))


def _members(program: Program, group: list[Server]) -> list[str]:
    members = [_member(program, group, kind) for kind in KINDS]
    if not keeping_get_context(program).isdisjoint(group):
        members.append(template("app_server").body("AmbientContext"))
    return [member for member in members if member]


def _member(program: Program, group: list[Server], kind: str) -> str | None:
    test = _test_of_cause(program, group, kind)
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


def _test_of_cause(program: Program, group: list[Server], kind: str) -> str:
    """Empty if there is nothing to show."""
    if keeps_all_text(program):
        return ANY_CAUSE if any(lacks_boundary(program, server, kind) for server in group) else ""
    classes = _named(program, group, kind)
    own = program.in_order(cls for cls in classes if isinstance(cls, ast.ClassDef))
    # Libraries derive their errors from the built-in ones, so those must match exactly.
    exact = [_spelt(cls) for cls in sorted(cls for cls in classes if isinstance(cls, str))]
    tests = []
    if own:
        tests.append(f"isinstance(cause, {' | '.join(from_project(module_of(cls).path, cls.name) for cls in own)})")
    if len(exact) == 1:
        tests.append(f"type(cause) is {exact[0]}")
    elif exact:
        tests.append(f"type(cause) in ({', '.join(exact)})")
    return " or ".join(tests)


def _named(program: Program, group: list[Server], kind: str) -> set[ExceptionClass]:
    classes: set[ExceptionClass] = set()
    if keeps_all_text(program):
        return classes
    for server in group:
        for failure in left_to_boundary(program, server, kind):
            is_converted = kind == "tool" and is_protocol_error(program, failure)
            if not is_converted and can_show(program, server, kind, failure):
                classes.update(classes_to_name(program, failure))
    return classes


def _spelt(dotted: str) -> str:
    module, _, name = dotted.rpartition(".")
    if module == "builtins":
        return name
    return imported(module.replace("mcp.server.fastmcp", "mcp.server.mcpserver"), name)
