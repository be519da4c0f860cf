"""Whether tests look for the words of a message."""

from __future__ import annotations

import ast
import re

from mcp_migrate.api import Failure, Module, Program, enclosing, last_name, remembered, string_of, walk

from .own_boundary import OVERRIDDEN

SHORTEST = 4
"""A shorter piece of text is found everywhere."""
TELLING = 12
"""A piece of a message must be this long to be known within a longer text."""


def is_expected_by_a_test(program: Program, failure: Failure, builder: Module) -> bool:
    """By one that can get at the server that this test module builds."""
    return any(is_expected_in(program, failure, test.tree) for test in _calling_tests(program, builder))


@remembered
def _calling_tests(program: Program, builder: Module) -> list[Module]:
    tests = {builder}
    if not builder.path.name.startswith("test_"):
        tests.update(module for name in OVERRIDDEN.values() for module in program.mentioning(name) if module.is_test)
    return [test for test in tests if any(name in test.attributes for name in OVERRIDDEN.values())]


def is_expected_in(program: Program, failure: Failure, test: ast.AST) -> bool:
    wanted = expected_texts(program, test)
    for piece in _texts(program, failure):
        if any(text in piece or (len(piece) >= TELLING and piece in text) for text in wanted):
            return True
    return False


@remembered
def expected_texts(program: Program, test: ast.AST) -> set[str]:
    """The plain parts of the strings in its assertions, less what it gave to a mock to raise."""
    found: set[str] = set()
    mocked: list[str] = []
    for node in walk(test):
        text = string_of(node)
        if text and _is_asserted(node):
            found.update(part.strip() for part in re.split(r"\\.|\.[*+]|\(\?i\)|[|()^$\[\]]", text.lower()))
        elif isinstance(node, ast.Call) and last_name(node.func).endswith(("Error", "Exception")):
            mocked += _texts(program, node)
    return {part for part in found if len(part) >= SHORTEST and not any(part in text for text in mocked)}


@remembered
def _texts(program: Program, node: ast.AST) -> list[str]:
    return [text.strip().lower() for text in map(string_of, walk(node)) if text]


def _is_asserted(text: ast.AST) -> bool:
    call = enclosing(text, ast.Call)
    name = last_name(call.func) if call else ""
    if name in OVERRIDDEN.values():
        return False
    return name.startswith(("raises", "assert")) or enclosing(text, ast.Assert) is not None
