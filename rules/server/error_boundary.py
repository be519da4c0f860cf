"""The overrides that show the text of named exception classes, for messages that cannot be mended at their source."""

from __future__ import annotations

import ast
import re
from pathlib import Path

from mcp_migrate.api import (
    Edit,
    Failure,
    InsertAfter,
    Module,
    Program,
    from_project,
    helper,
    imported,
    indented,
    module_of,
    parent,
    remembered,
)

from ..templates import template
from ..usage.handlers import KINDS, handlers_of
from ..usage.servers import Server, servers
from ..usage.subclassing import use_subclass
from .error_plan import classes_to_name, keeps_all_text, mended_at_source
from .expected_text import is_expected_by_a_test
from .lost_text import Loss, is_protocol_error, losses, session_calls
from .own_boundary import converts_protocol_errors, passages
from .raised import ExceptionClass
from .sdk_side import imported_modules

MEMBERS = {"resource": "ResourceCauses", "prompt": "PromptCauses", "completion": "CompletionCauses"}
ANY_CAUSE = "cause is not None"


def with_boundary(program: Program, server: Server, *members: str) -> list[Edit]:
    """Give the server its boundary, if it needs one, and these members: in its own class, or else in a new one."""
    if isinstance(cls := server.site, ast.ClassDef):
        added = [*_members(program, [server]), *members]
        if not any(server.overrides(name) for code in added for name in re.findall(r"^(?:async )?def (\w+)", code)):
            return [InsertAfter(cls.body[-1], f"\n{code}") for code in added]
    return use_subclass(program, server.base, _subclass(program, _home(program, server)), *members)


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
        library = cls.partition(".")[0]
        is_loaded = module_of(failure) in _loaded_by(program, here) and _imports_at_top(module_of(failure), library)
        return library in ("builtins", "pydantic", "mcp") or is_loaded
    if not isinstance(parent(cls), ast.Module):
        return False
    there = module_of(cls)
    if there is here:
        return True
    is_in_reach = there in _loaded_by(program, here) or _package(program, there) == _package(program, here)
    return is_in_reach and here not in _loaded_by(program, there, only_at_top=True)


def _imports_at_top(module: Module, library: str) -> bool:
    lines = (line for line in module.search.import_lines if not module.file.indent_at(line.start))
    return any(name.partition(".")[0] == library for line in lines for name in line.absolute_modules)


@remembered
def _loaded_by(program: Program, module: Module, only_at_top: bool = False) -> set[Module]:
    found, pending = {module}, [module]
    for member in pending:
        fresh = set(imported_modules(program, member, only_at_top)) - found
        found |= fresh
        pending += fresh
    return found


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
    members = (_member(program, group, kind) for kind in KINDS)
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
    classes: set[ExceptionClass] = set()
    for server in group:
        for failure in left_to_boundary(program, server, kind):
            is_converted = kind == "tool" and is_protocol_error(program, failure)
            if not is_converted and can_show(program, server, kind, failure):
                classes.update(classes_to_name(program, failure))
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


def _spelt(dotted: str) -> str:
    module, _, name = dotted.rpartition(".")
    if module == "builtins":
        return name
    return imported(module.replace("mcp.server.fastmcp", "mcp.server.mcpserver"), name)
