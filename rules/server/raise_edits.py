"""Making a message one that the SDK shows, where it is raised or where its class is defined."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    AddItem,
    Edit,
    Failure,
    Module,
    Program,
    Replace,
    copy,
    function_of,
    helper,
    imported,
    keyword,
    module_of,
    remembered,
)

from .. import sdk
from ..templates import template
from ..usage.common_names import MCP_ERROR
from ..usage.sdk_side import is_loaded_with_sdk
from .exception_types import is_in_validator, meets_catcher_of_sdk_errors, relies_on_type, tells_its_class
from .lost_text import is_protocol_error
from .raised import classes_of, exact_classes

EXCEPTIONS = "mcp.server.mcpserver.exceptions"
PLAIN_EXCEPTIONS = {
    *("Exception", "ValueError", "RuntimeError", "TypeError", "LookupError", "AssertionError"),
    *("PermissionError", "FileNotFoundError", "FileExistsError", "NotImplementedError"),
}
"""Their text is their one argument, and Python itself never catches them."""
OPPOSITES = {ast.Is: "is not", ast.IsNot: "is", ast.Eq: "!=", ast.NotEq: "==", ast.In: "not in", ast.NotIn: "in"}


def edits_at_source(program: Program, failure: Failure, kinds: set[str]) -> list[Edit]:
    """The edits after which handlers of these kinds show its text. Empty if there are none that change nothing else."""
    if is_in_validator(program, failure):
        return []
    if any(isinstance(cls, ast.ClassDef) for cls in classes_of(program, failure)):
        is_mixed = any(isinstance(cls, str) for cls in exact_classes(program, failure))
        return [] if is_mixed else _new_bases(program, failure, kinds)
    if not _may_import_sdk(program, module_of(failure)) or meets_catcher_of_sdk_errors(program, failure):
        return []
    if is_protocol_error(program, failure):
        return _as_failed_result(program, failure, kinds)
    return _new_class(program, failure, kinds)


def _may_import_sdk(program: Program, module: Module) -> bool:
    return module.is_test or is_loaded_with_sdk(program, module)


def _shown_class(kinds: set[str]) -> str | None:
    """Tools show a ResourceError too. Prompts and completions only show an MCPError, which no tool may raise."""
    if kinds == {"tool"}:
        return "ToolError"
    return "ResourceError" if kinds <= {"tool", "resource"} else None


def _new_class(program: Program, failure: Failure, kinds: set[str]) -> list[Edit]:
    old = _builtin_raised(program, failure)
    if not old or tells_its_class(program, failure):
        return []
    message = _message(failure)
    can_go = old in PLAIN_EXCEPTIONS and message and not relies_on_type(program, failure)
    shown = _shown_class(kinds)
    if not shown:
        if not can_go or not message or "tool" in kinds:
            return []
        text = copy(message) if _is_text(message) else f"str({copy(message)})"
        return [_raising(failure, f"{MCP_ERROR}({imported('mcp.types', 'INTERNAL_ERROR')}, {text})")]
    new = imported(EXCEPTIONS, shown) if can_go or old == "Exception" else _with_both_bases(old, shown)
    if isinstance(failure, ast.Raise) and isinstance(failure.exc, ast.Call):
        return [Replace(failure.exc.func, new)]
    return [_raising(failure, f"{new}({copy(message)})")] if message else []


def _builtin_raised(program: Program, failure: Failure) -> str | None:
    if isinstance(failure, ast.Assert):
        return "AssertionError"
    if not isinstance(failure.exc, ast.Call) or not isinstance(failure.exc.func, ast.Name):
        return None
    name = failure.exc.func.id
    if name in ("OSError", "IOError") and len(failure.exc.args) > 1:  # Its number picks a subclass.
        return None
    return name if program.symbols(failure.exc.func) == {f"builtins.{name}"} else None


def _message(failure: Failure) -> ast.expr | None:
    if isinstance(failure, ast.Assert):
        return failure.msg
    call = failure.exc
    if not isinstance(call, ast.Call) or len(call.args) != 1 or call.keywords or isinstance(call.args[0], ast.Starred):
        return None
    return call.args[0]


def _is_text(message: ast.expr) -> bool:
    return isinstance(message, ast.JoinedStr) or isinstance(getattr(message, "value", None), str)


def _raising(failure: Failure, exception: str) -> Edit:
    if isinstance(failure, ast.Raise):
        return Replace(failure.exc or failure, exception)
    return Replace(failure, f"if {_negated(failure.test)}:\n    raise {exception}")


def _negated(test: ast.expr) -> str:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return copy(test.operand)
    if isinstance(test, ast.Compare) and len(test.ops) == 1 and type(test.ops[0]) in OPPOSITES:
        return f"{copy(test.left)} {OPPOSITES[type(test.ops[0])]} {copy(test.comparators[0])}"
    return f"not {copy(test)}"


def _with_both_bases(old: str, shown: str) -> str:
    name = shown.removesuffix("Error") + old
    source = template("shown_error").source("ShownError", ShownError=name, OLD=old, SHOWN=imported(EXCEPTIONS, shown))
    return helper(name, source)


def _as_failed_result(program: Program, failure: Failure, kinds: set[str]) -> list[Edit]:
    call = getattr(failure, "exc", None)
    data = _message(failure)
    if not call or not isinstance(data, ast.Call) or kinds != {"tool"} or relies_on_type(program, failure):
        return []
    message = keyword(data, "message")
    if not message or program.symbols(call.func) != {sdk.MCP_ERROR}:
        return []
    return [Replace(call, f"{imported(EXCEPTIONS, 'ToolError')}({copy(message.value)})", overrides=True)]


def own_roots(program: Program, failure: Failure) -> list[ast.ClassDef]:
    """The most general of the project's exception classes that it belongs to."""
    own = [cls for cls in classes_of(program, failure) if isinstance(cls, ast.ClassDef)]
    errors = [cls for cls in dict.fromkeys(own) if _has_outside_base(program, cls)]
    return [cls for cls in errors if not any(base in errors for base in program.lineage(cls)[1:])]


def _has_outside_base(program: Program, cls: ast.ClassDef) -> bool:
    """A mixin has none, or only those that make it abstract or generic."""
    outside = (base for base in program.lineage(cls) if isinstance(base, str))
    return any(not base.startswith(("abc.", "typing.", "builtins.object")) for base in outside)


def _new_bases(program: Program, failure: Failure, kinds: set[str]) -> list[Edit]:
    shown, roots = _shown_class(kinds), own_roots(program, failure)
    if not shown or not all(_can_take_base(program, root) for root in roots):
        return []
    if meets_catcher_of_sdk_errors(program, failure):
        return []
    return [_with_base(program, root, imported(EXCEPTIONS, shown)) for root in roots]


@remembered
def _can_take_base(program: Program, root: ast.ClassDef) -> bool:
    if not _may_import_sdk(program, module_of(root)) or root.keywords:
        return False
    family = [root, *program.subclasses(root)]
    if any(isinstance(base, str) and program.library.owns(base) for cls in family for base in program.lineage(cls)):
        return False
    made = (call for cls in family for call in program.constructions(cls) if function_of(call))
    return not any(meets_catcher_of_sdk_errors(program, call) for call in made)


def _with_base(program: Program, cls: ast.ClassDef, base: str) -> Edit:
    for old in cls.bases:
        if program.symbols(old) == {"builtins.Exception"}:
            return Replace(old, base)
    return AddItem(cls, base)
