"""Which messages are mended where they are raised, and which are left to the server's boundary."""

from __future__ import annotations

import ast
from collections import defaultdict

from mcp_migrate.api import (
    VALIDATORS,
    Callable,
    Edit,
    Failure,
    Module,
    Program,
    decorator_names,
    function_of,
    module_of,
    reach,
    remembered,
)

from ..usage.handlers import KINDS, handlers
from ..usage.sdk_side import imports_sdk
from ..usage.servers import Server
from .error_causes import can_know
from .error_imports import package_of
from .exception_types import is_in_validator
from .expected_text import is_expected_by_a_test
from .lost_text import Loss, is_protocol_error, losses
from .own_boundary import VALIDATION_ERROR, keeps_all_text, passages
from .raise_edits import edits_at_source, own_roots
from .raised import ALIASES, NEVER_ANSWERED, ExceptionClass, exact_classes

MAX_MODULES = 8
"""Rather than bring the SDK into more modules than this, the project gets the boundary."""
MAX_GUESSES = 12
"""Rather than edit more raises than this that no handler is known to reach, it gets the boundary."""
MANY_BUILTINS = 5
"""A boundary that names fewer built-in classes gets no further one, since accidents of that class would pass too."""


@remembered
def mended_at_source(program: Program) -> dict[Failure, list[Edit]]:
    if keeps_all_text(program):
        return {}
    kinds = _kinds(program)
    edits = {}
    for failure in _candidates(program):
        if found := edits_at_source(program, failure, kinds[_subject(program, failure)]):
            edits[failure] = found
    outside = [failure for failure in edits if _brings_the_sdk_in(program, failure)]
    if len(set(map(module_of, outside))) > MAX_MODULES:
        for failure in outside:
            del edits[failure]
    return _less_what_the_boundary_shows(program, edits)


def _candidates(program: Program) -> list[Failure]:
    reached = dict.fromkeys(failure for loss in losses(program) for failure in loss.reached)
    guessed = dict.fromkeys(failure for loss in losses(program) for failure in loss.guessed if failure not in reached)
    of_own_classes = [failure for failure in guessed if own_roots(program, failure)]
    return [*reached, *(of_own_classes if len(guessed) - len(of_own_classes) > MAX_GUESSES else guessed)]


def _subject(program: Program, failure: Failure) -> ast.AST:
    """What an edit changes: the project's class, or else the statement."""
    return next(iter(own_roots(program, failure)), failure)


def _kinds(program: Program) -> dict[ast.AST, set[str]]:
    """The kinds of handler that have to show each subject, whether or not they do so today."""
    found: dict[ast.AST, set[str]] = defaultdict(set)
    for loss in losses(program):
        for failure in loss.failures:
            found[_subject(program, failure)].add(loss.kind)
    for subject, kinds in found.items():
        if isinstance(subject, ast.Raise) and is_protocol_error(program, subject):
            kinds.update(kind for kind in KINDS if kind != "tool" and _is_reached_by(program, kind, subject))
    return found


def _is_reached_by(program: Program, kind: str, failure: Failure) -> bool:
    return function_of(failure) in _reach_of(program, kind)


@remembered
def _reach_of(program: Program, kind: str) -> set[Callable]:
    functions = (function for handler in handlers(program) if handler.kind == kind for function in handler.functions)
    return set(reach(program, *functions))


def _brings_the_sdk_in(program: Program, failure: Failure) -> bool:
    return not own_roots(program, failure) and not _is_about_the_sdk(program, module_of(failure))


def _less_what_the_boundary_shows(program: Program, edits: dict[Failure, list[Edit]]) -> dict[Failure, list[Edit]]:
    """A class that the boundary names anyway needs no edit, and nor does code that is better off without the SDK."""
    named: dict[tuple[object, str], set[ExceptionClass]] = defaultdict(set)
    for loss in losses(program):
        for failure in loss.failures:
            if failure not in edits and not is_protocol_error(program, failure):
                named[_boundary_of(program, loss)].update(classes_to_name(program, failure))
    needed = set()
    for loss in losses(program):
        for failure in loss.failures:
            if failure in edits and not _can_leave(program, loss, failure, named[_boundary_of(program, loss)]):
                needed.add(_subject(program, failure))
    return {failure: found for failure, found in edits.items() if _subject(program, failure) in needed}


def _boundary_of(program: Program, loss: Loss) -> tuple[object, str]:
    """The servers of one package share theirs."""
    module = module_of(loss.server.site)
    return loss.server if module.is_test else package_of(program, module), loss.kind


def _can_leave(program: Program, loss: Loss, failure: Failure, named: set[ExceptionClass]) -> bool:
    """Whether a boundary that names these classes should show this failure too."""
    if module_of(loss.server.site).is_test and module_of(failure).is_test:
        return False
    classes = classes_to_name(program, failure)
    if not named or not classes:
        return False
    if not named.issuperset(classes) and not _spares_a_module(program, failure, named):
        return False
    here = module_of(loss.server.site)
    if here.is_test and not is_expected_by_a_test(program, failure, here):
        return True
    return can_show(program, loss.server, loss.kind, failure)


def _spares_a_module(program: Program, failure: Failure, named: set[ExceptionClass]) -> bool:
    """Whether one more class in the boundary is better than an import of the SDK where this is raised."""
    if is_protocol_error(program, failure) or _is_about_the_sdk(program, module_of(_subject(program, failure))):
        return False
    return bool(own_roots(program, failure)) or sum(str(cls).startswith("builtins.") for cls in named) >= MANY_BUILTINS


def _is_about_the_sdk(program: Program, module: Module) -> bool:
    return module.is_test or imports_sdk(program, module)


@remembered
def classes_to_name(program: Program, failure: Failure) -> list[ExceptionClass]:
    """What the SDK can find as the direct cause when this fails. Empty if that is unknown."""
    if not is_in_validator(program, failure):
        return _classes_raised(program, failure)
    if decorator_names(function_of(failure) or failure) & VALIDATORS:
        return [VALIDATION_ERROR]
    return [VALIDATION_ERROR, *_classes_raised(program, failure)]


def _classes_raised(program: Program, failure: Failure) -> list[ExceptionClass]:
    outside = [ALIASES.get(cls, cls) for cls in exact_classes(program, failure) if isinstance(cls, str)]
    possible = [cls for cls in outside if cls not in NEVER_ANSWERED and cls != "builtins.BaseException"]
    return [*own_roots(program, failure), *possible]


def can_show(program: Program, server: Server, kind: str, failure: Failure) -> bool:
    if kind == "tool" and is_protocol_error(program, failure):
        return True
    classes = classes_to_name(program, failure)
    if not classes or passages(program, server, kind):
        return False
    return all(can_know(program, server, cls, failure) for cls in classes)
