"""Whether an installed package is written for v1. Its files are parsed, never imported."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from pathlib import Path

from mcp_migrate.api import walk

from .. import sdk

NOT_THE_LIBRARY = {"test", "tests", "examples"}


def v1_name_in(sources: list[Path], site: Path) -> str | None:
    """A name that it cannot do without and that v2 lacks. None if it also knows a name that only v2 has."""
    old, new = sdk.v1(), sdk.v2()
    needed = []
    for path in sources:
        if NOT_THE_LIBRARY.intersection(path.relative_to(site).parts):
            continue
        module = _parsed(path)
        for statement in walk(module):
            for name in _imported(statement):
                if sdk.exists(new, name) and not sdk.exists(old, name):
                    return None
                if statement in module.body and sdk.exists(old, name) and not sdk.exists(new, name):
                    needed.append(name)
        needed += _old_decorators(module)
    return needed[0] if needed else None


def _parsed(path: Path) -> ast.Module:
    """Empty for a file that does not import the SDK, or that Python could not load either."""
    try:
        data = path.read_bytes()
        if b"from mcp" in data or b"import mcp" in data:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # Another package's escapes are not the user's business.
                return ast.parse(data)
    except (OSError, SyntaxError, ValueError, RecursionError):
        pass
    return ast.Module([], [])


def _imported(statement: ast.AST) -> Iterator[str]:
    if isinstance(statement, ast.Import):
        yield from (alias.name for alias in statement.names)
    elif isinstance(statement, ast.ImportFrom) and not statement.level:
        yield from (f"{statement.module}.{alias.name}" for alias in statement.names)


def _old_decorators(module: ast.Module) -> Iterator[str]:
    """`@server.call_tool()`, in a file that imports the low-level server."""
    names = [name for statement in module.body for name in _imported(statement)]
    if not any(name.startswith("mcp.server.") and name.endswith(".Server") for name in names):
        return
    for node in walk(module):
        for decorator in getattr(node, "decorator_list", ()):
            if not isinstance(decorator, ast.Call) or not isinstance(decorator.func, ast.Attribute):
                continue
            method = decorator.func.attr
            if sdk.v1().has_member(sdk.LOWLEVEL, method) and not sdk.v2().has_member(sdk.LOWLEVEL, method):
                yield f"Server.{method}"
