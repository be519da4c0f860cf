"""Which messages that a project raises on purpose v2 would hide from each of its servers' clients."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from mcp_migrate.api import (
    FUNCTIONS,
    Callable,
    Failure,
    Program,
    bindings,
    call_of,
    catches_all,
    escaping,
    function_of,
    handlers_around,
    implicitly_run,
    is_dynamic,
    is_none,
    last_name,
    module_of,
    reach,
    remembered,
    steps_of,
    string_of,
    unguarded_reach,
)

from .. import sdk
from ..usage.client_code import client_modules
from ..usage.evidence import is_from_v1
from ..usage.handlers import KINDS, handlers_of
from ..usage.loading import stands_alone
from ..usage.questions import requests_to_client
from ..usage.servers import Server, servers
from .handed_on import handed_on, looked_up
from .own_boundary import SHOWN_AS_THEY_ARE, converts_protocol_errors, is_let_through
from .raised import NEVER_ANSWERED, classes_of

RESOURCE_CLASSES = (
    "mcp.server.fastmcp.resources.base.Resource",
    *(f"mcp.server.fastmcp.resources.types.{kind}Resource" for kind in ("Text", "Binary", "File", "Function", "Http")),
)
EXITS = {"typer.Exit", "click.exceptions.Exit"}
"""Their argument is a status, not a message."""


class Loss(NamedTuple):
    """The messages that one server's handlers of one kind would lose."""

    server: Server
    kind: str
    reached: list[Failure]
    guessed: list[Failure]
    """They may be behind a registration or a call that cannot be followed."""

    @property
    def failures(self) -> list[Failure]:
        return [*self.reached, *self.guessed]


class EntryPoints(NamedTuple):
    known: tuple[Callable, ...]
    guessed: tuple[Callable, ...]


@remembered
def losses(program: Program) -> list[Loss]:
    if not servers(program) or not (program.mentioning("raise") or program.mentioning("assert")):
        return []
    found = [_loss(program, server, kind) for server in servers(program) for kind in KINDS]
    return [loss for loss in found if loss.failures]


def _loss(program: Program, server: Server, kind: str) -> Loss:
    def hidden(functions: tuple[Callable, ...]) -> list[Failure]:
        failures = hidden_failures(program, kind, functions)
        if failures and _runs_only_its_own_code(program, server, kind):
            failures = [failure for failure in failures if module_of(failure) is module_of(server.site)]
        return [failure for failure in failures if not is_let_through(program, server, kind, failure)]

    entries = entry_points(program, server, kind)
    # What a test's double raises is no message of the server's, unless the test has registered a handler of its own.
    of_tests = set(hidden(tuple(function for function in entries.known if module_of(function).is_test)))
    reached = [failure for failure in hidden(entries.known) if not module_of(failure).is_test or failure in of_tests]
    known = set(reached)
    guessed = [
        failure for failure in hidden(entries.guessed) if failure not in known and not module_of(failure).is_test
    ]
    return Loss(server, kind, reached, guessed)


def _runs_only_its_own_code(program: Program, server: Server, kind: str) -> bool:
    """Then an override or a function elsewhere in the project cannot be behind its calls."""
    module = module_of(server.site)
    is_own = all(module_of(handler.registration) is module for handler in handlers_of(program, server, kind))
    return is_own and stands_alone(program, module)


def is_protocol_error(program: Program, failure: Failure) -> bool:
    return sdk.MCP_ERROR in classes_of(program, failure)


def session_calls(program: Program, server: Server) -> list[ast.Attribute]:
    """Requests that its tools make to their client or to other servers, whose failures arrive as MCPError."""
    makes_requests = client_modules(program) or requests_to_client(program)
    if not makes_requests or converts_protocol_errors(program, server):
        return []
    known, guessed = entry_points(program, server, "tool")
    return _session_calls_from(program, (*known, *guessed))


@remembered
def entry_points(program: Program, server: Server, kind: str) -> EntryPoints:
    """Where a registration or a call cannot be followed, other functions could be behind it."""
    module = module_of(server.site)
    registered = handlers_of(program, server, kind)
    folder = None
    if not is_from_v1(program, server.site):  # A finding is then only a warning, which needs a closer tie.
        registered = [handler for handler in registered if handler.servers == [server] and not module.is_test]
        folder = program.imports.top_package(module) or module.path.parent
    known = tuple(function for handler in registered for function in handler.functions)
    if kind == "resource" and not module.is_test:
        known += _own_resources(program)
    reached = unguarded_reach(program, *known)
    if folder is None:
        known += tuple(implicitly_run(program, reached))
    unclear: list[ast.AST] = [handler.registration for handler in registered if not handler.functions]
    unclear += [node for function in reached for node in steps_of(program, function) if is_dynamic(program, node)]
    places = {module_of(node) for node in unclear if not module_of(node).is_test}
    if not places:
        return EntryPoints(known, ())
    guessed = handed_on(program, folder or module.root)
    for place in sorted(places, key=lambda place: place.path):
        guessed += looked_up(program, place, folder or module.root)
    if _runs_only_its_own_code(program, server, kind):
        guessed = tuple(function for function in guessed if module_of(function) is module)
    return EntryPoints(known, guessed)


@remembered
def _own_resources(program: Program) -> tuple[Callable, ...]:
    """The `read` methods of the project's resource classes."""
    classes = [cls for base in RESOURCE_CLASSES for cls in program.subclasses(base)]
    return tuple(member for member in program.bindings_in(classes, "read") if isinstance(member, FUNCTIONS))


@remembered
def hidden_failures(program: Program, kind: str, functions: tuple[Callable, ...]) -> list[Failure]:
    """The statements with a message that can end these functions, and that the SDK hides for this kind of handler."""
    found = []
    for failure in escaping(program, *functions):
        classes = classes_of(program, failure)
        is_hidden = SHOWN_AS_THEY_ARE[kind].isdisjoint(classes) and NEVER_ANSWERED.isdisjoint(classes)
        if is_hidden and not _passes_every_handler(classes) and _has_text(program, failure):
            found.append(failure)
    return program.in_order(found)


def _passes_every_handler(classes: list[str | ast.ClassDef]) -> bool:
    """A class that derives from `BaseException` alone is a signal. As a `ToolError` it would be caught on its way."""
    outside = {cls for cls in classes if isinstance(cls, str)}
    return outside - {"builtins.object"} == {"builtins.BaseException"}


def _has_text(program: Program, failure: Failure) -> bool:
    if isinstance(failure, ast.Assert):
        return failure.msg is not None and not module_of(failure).is_test and not _only_narrows(failure)
    if EXITS.intersection(classes_of(program, failure)):
        return False
    if any(isinstance(cls, ast.ClassDef) for cls in classes_of(program, failure)):
        return True
    if not isinstance(failure.exc, ast.Call):
        return not program.symbols(failure.exc or failure)
    if last_name(failure.exc.func) == "with_traceback":
        return False
    return bool(failure.exc.args or failure.exc.keywords or program.functions(failure.exc.func))


def _only_narrows(check: ast.Assert) -> bool:
    """As in `assert row is not None, "row is None"`, which speaks of a local variable to whoever debugs the code."""
    test = check.test
    if not isinstance(test, ast.Compare) or not isinstance(test.left, ast.Name):
        return False
    if not isinstance(test.ops[0], ast.IsNot) or not is_none(test.comparators[0]):
        return False
    if not all(isinstance(binding, ast.Name) and function_of(binding) for binding in bindings(test.left.id, test)):
        return False
    words = re.findall(r"\w+", string_of(check.msg) or "")
    return test.left.id in words and "None" in words


@remembered
def _session_calls_from(program: Program, functions: tuple[Callable, ...]) -> list[ast.Attribute]:
    return [method for function in reach(program, *functions) for method in _session_calls_in(program, function)]


@remembered
def _session_calls_in(program: Program, function: Callable) -> list[ast.Attribute]:
    methods = (step.func for step in steps_of(program, function) if isinstance(step, ast.Call))
    return [
        method for method in methods if isinstance(method, ast.Attribute) and _is_unguarded_request(program, method)
    ]


def _is_unguarded_request(program: Program, method: ast.Attribute) -> bool:
    may_be_to_server = client_modules(program) and program.library.has_member(sdk.CLIENT_SESSION, method.attr)
    is_to_server = may_be_to_server and program.is_instance(method.value, sdk.CLIENT_SESSION)
    if not is_to_server and call_of(method) not in requests_to_client(program):
        return False
    return not any(catches_all(program, handler) for handler in handlers_around(method))
