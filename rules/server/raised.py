"""The classes of what a statement raises."""

from __future__ import annotations

import ast

from mcp_migrate.api import Class, Failure, Object, Program, Symbol, raised_classes, remembered

ExceptionClass = str | ast.ClassDef
UNIVERSAL = {"builtins.Exception", "builtins.BaseException", "builtins.object"}
NEVER_ANSWERED = {
    *("builtins.SystemExit", "builtins.KeyboardInterrupt", "builtins.GeneratorExit"),
    *("asyncio.CancelledError", "asyncio.exceptions.CancelledError"),
}
"""These are no `Exception`, so v1 did not send their text either."""
ALIASES = {
    "builtins.IOError": "builtins.OSError",
    "builtins.EnvironmentError": "builtins.OSError",
    "asyncio.exceptions.TimeoutError": "asyncio.TimeoutError",
    "json.decoder.JSONDecodeError": "json.JSONDecodeError",
}


@remembered
def classes_of(program: Program, failure: Failure) -> list[ExceptionClass]:
    """With their bases. In `raise make_error()`, the function's return annotation counts."""
    found = [*raised_classes(program, failure)]
    if isinstance(failure, ast.Raise) and isinstance(failure.exc, ast.Call):
        found += [base for cls in exact_classes(program, failure) for base in program.lineage(cls)]
    return found


@remembered
def exact_classes(program: Program, failure: Failure) -> list[ExceptionClass]:
    """Those of which it is seen to make an instance. An annotation as wide as `Exception` tells nothing."""
    if isinstance(failure, ast.Assert):
        return ["builtins.AssertionError"]
    found: list[ExceptionClass] = []
    raised = failure.exc or failure
    for value in program.origins(raised) | program.values(raised):
        if isinstance(value, Class):
            found.append(value.node)
        elif isinstance(value, Symbol):
            found.append(value.name)
        elif isinstance(value, Object) and _is_made_for(value, raised):
            found.append(value.cls)
    return [cls for cls in dict.fromkeys(found) if isinstance(cls, ast.ClassDef) or is_class_name(cls)]


def _is_made_for(error: Object, raised: ast.AST) -> bool:
    """Not one that was caught earlier, and is only passed on."""
    return isinstance(error.site, ast.Call) or (isinstance(raised, ast.Call) and error.cls not in UNIVERSAL)


def is_class_name(dotted: str) -> bool:
    return dotted.rpartition(".")[2].lstrip("_")[:1].isupper()
