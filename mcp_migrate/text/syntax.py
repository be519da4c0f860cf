"""Parsing Python, including syntax newer than the interpreter that runs us."""

from __future__ import annotations

import ast
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

from mcp_migrate.text.source import LINE_END, BadInput

MAX_CHARACTERS = 10_000_000
MAX_NESTING = 3000
TOO_DEEP = f"nested more than {MAX_NESTING} levels deep, the most that we analyse"
# Only these can be valid code that `ast` refuses, so other errors need not wait for libcst to load.
NEWER_SYNTAX = r"""(?i:\br?[ft]r?)["']|\bexcept\b.*[*,]|[\[,:]\s*\*"""


def allow_deep_nesting() -> None:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 2 * MAX_NESTING))


def parse(path: Path, text: str) -> tuple[ast.Module, str]:
    """The tree, and the text that its columns refer to: `text`, or a mask of it with the same offsets."""
    if len(text) > MAX_CHARACTERS:
        raise BadInput(path, f"larger than {MAX_CHARACTERS // 1_000_000} MB, the most that we analyse")
    try:
        for version in _versions(text):
            try:
                return parse_native(version), version
            except SyntaxError as error:
                failure = BadInput(path, f"invalid Python: {error.msg}", error.lineno)
    except ValueError as error:
        raise BadInput(path, f"invalid Python: {error}") from error
    except (RecursionError, MemoryError) as error:
        raise BadInput(path, TOO_DEEP) from error
    raise failure


def _versions(text: str) -> Iterator[str]:
    """The text, then masks of it that take ever longer to make."""
    yield text
    from mcp_migrate.text.generics import mask_generics

    if (masked := mask_generics(text)) != text:
        yield masked
    if re.search(NEWER_SYNTAX, text):
        if _longest_chain(text) > MAX_NESTING:
            raise RecursionError  # libcst's parser would crash the process.
        from mcp_migrate.text.masking import mask_newer_syntax

        yield mask_generics(mask_newer_syntax(text))


def _longest_chain(text: str) -> int:
    """At least the depth of the deepest expression: the most operators in a row without a comma or a new statement."""
    longest = 0
    for part in re.split(r",|:\s*\n|\n(?=[ \t]*\w[\w.]* *=[^=])|\n\n", text):
        if len(part) > MAX_NESTING:
            longest = max(longest, len(re.findall(r"[-+*/%|&^@.(\[~]|\b(?:and|or|if|not)\b", part)))
    return longest


def parse_native(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(LINE_END.sub("\n", text) if "\r" in text else text)


def parse_expression(text: str) -> ast.expr | None:
    """The expression, parsed inside one pair of parentheses, or None."""
    try:
        (statement,) = parse_native(f"({text})").body
    except (SyntaxError, ValueError):
        return None
    return statement.value if isinstance(statement, ast.Expr) else None
