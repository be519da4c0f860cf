"""Which messages are mended where they are raised, and which are left to the server's boundary."""

from __future__ import annotations

import ast
from collections import defaultdict

from mcp_migrate.api import (
    VALIDATORS,
    Callable,
    Edit,
    Failure,
    Program,
    decorator_names,
    function_of,
    module_of,
    reach,
    remembered,
)

from ..usage.handlers import KINDS, handlers
from .exception_types import is_in_validator
from .lost_text import is_protocol_error, losses
from .own_boundary import VALIDATION_ERROR, keeps_all_text
from .raise_edits import edits_at_source, own_roots
from .raised import ExceptionClass, exact_classes
from .sdk_side import imports_sdk

MAX_MODULES = 8
"""Rather than bring the SDK into more modules than this, the project gets the boundary."""
MAX_GUESSES = 12
"""Rather than edit more raises than this that no handler is known to reach, it gets the boundary."""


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
    module = module_of(failure)
    return not own_roots(program, failure) and not module.is_test and not imports_sdk(program, module)


def _less_what_the_boundary_shows(program: Program, edits: dict[Failure, list[Edit]]) -> dict[Failure, list[Edit]]:
    """A class that the boundary names anyway needs no edit."""
    needed = set()
    for loss in losses(program):
        left = [failure for failure in loss.failures if failure not in edits]
        named = {cls for failure in left for cls in classes_to_name(program, failure)}
        for failure in loss.failures:
            is_in_test = module_of(loss.server.site).is_test and module_of(failure).is_test
            classes = classes_to_name(program, failure)
            if is_in_test or not classes or not named.issuperset(classes):
                needed.add(_subject(program, failure))
    return {failure: found for failure, found in edits.items() if _subject(program, failure) in needed}


@remembered
def classes_to_name(program: Program, failure: Failure) -> list[ExceptionClass]:
    """What the SDK can find as the direct cause when this fails. Empty if that is unknown."""
    if not is_in_validator(program, failure):
        return _classes_raised(program, failure)
    if decorator_names(function_of(failure) or failure) & VALIDATORS:
        return [VALIDATION_ERROR]
    return [VALIDATION_ERROR, *_classes_raised(program, failure)]


def _classes_raised(program: Program, failure: Failure) -> list[ExceptionClass]:
    outside = [cls for cls in exact_classes(program, failure) if isinstance(cls, str)]
    return [*own_roots(program, failure), *outside]
