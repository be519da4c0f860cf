"""Whether tests look for the words of a message."""

from __future__ import annotations

import ast
import re

from mcp_migrate.api import Failure, Module, Program, enclosing, expectations_around, last_name, remembered, string_of

from .own_boundary import OVERRIDDEN

SHORTEST = 4
"""A shorter piece of text is found everywhere."""


def is_expected_by_a_test(program: Program, failure: Failure, builder: Module) -> bool:
    """By one that can get at the server that this test module builds."""
    tests = {builder}
    if not builder.path.name.startswith("test_"):
        tests.update(module for name in OVERRIDDEN.values() for module in program.mentioning(name) if module.is_test)
    calling = [test for test in tests if any(name.encode() in test.words for name in OVERRIDDEN.values())]
    return any(is_expected_in(program, failure, test.tree) for test in calling)


def is_expected_in(program: Program, failure: Failure, test: ast.AST) -> bool:
    pieces = [text.strip().lower() for text in map(string_of, ast.walk(failure)) if text]
    pieces = [piece for piece in pieces if len(piece) >= SHORTEST]
    return any(wanted in piece or piece in wanted for wanted in expected_texts(program, test) for piece in pieces)


@remembered
def expected_texts(program: Program, test: ast.AST) -> set[str]:
    """The plain parts of the strings in its assertions, in lower case."""
    found: set[str] = set()
    for node in ast.walk(test):
        text = string_of(node)
        if text and _is_asserted(node):
            found.update(part.strip() for part in re.split(r"\\.|\.[*+]|\(\?i\)|[|()^$\[\]]", text.lower()))
    return {part for part in found if len(part) >= SHORTEST}


def _is_asserted(text: ast.AST) -> bool:
    call = enclosing(text, ast.Call)
    if call and last_name(call.func) in OVERRIDDEN.values():
        return False
    is_matched = any(text in ast.walk(expectation) for expectation in expectations_around(text))
    return is_matched or bool(enclosing(text, ast.Assert) or (call and last_name(call.func).startswith("assert")))
