"""The classes of what a statement raises."""

from __future__ import annotations

import ast

from mcp_migrate.api import Failure, Object, Program, raised_classes, remembered

ExceptionClass = str | ast.ClassDef


@remembered
def classes_of(program: Program, failure: Failure) -> list[ExceptionClass]:
    """With their bases. In `raise make_error()`, the function's return annotation counts."""
    found = [*raised_classes(program, failure)]
    if isinstance(failure, ast.Raise) and isinstance(failure.exc, ast.Call):
        made = (value for value in program.values(failure.exc) if isinstance(value, Object))
        found += [cls for value in made for cls in program.lineage(value.cls)]
    return found


def is_class_name(dotted: str) -> bool:
    return dotted.rpartition(".")[2].lstrip("_")[:1].isupper()
