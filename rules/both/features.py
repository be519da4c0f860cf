"""Findings that need no edit, since the compat module's servers and clients do on v2 what v1's did."""

from __future__ import annotations

import ast
import builtins

from mcp_migrate.api import Failure, Finding, Program, last_name, remembered, string_of

from ..clients.connections import SSE
from ..server.error_plan import classes_to_name
from ..server.lost_text import is_protocol_error, losses
from .needs import Feature, OwnError
from .steps import Steps

SHOWING = {"tool": "tool-errors", "resource": "resource-reads", "prompt": "prompts", "completion": "completions"}
"""By the kind of handler, the feature that shows the text of its errors."""
PRIVATE = {"_mcp_server": "lowlevel-inside", "_event_store": "http-settings", "_retry_interval": "http-settings"}
IN_THE_REQUEST = {"call_tool": "tool-calls", "read_resource": "resource-reads", "get_prompt": "prompts"}


def error_text(program: Program, finding: Finding) -> Steps | None:
    """The compat module knows errors by their classes, and sees only those that pass through the server."""
    at = finding.at
    if isinstance(at, ast.Attribute):  # A request to another party, which fails with the SDK's own error.
        return [Feature("tool-errors")]
    if isinstance(at, Failure) and (classes_to_name(program, at) or is_protocol_error(program, at)):
        return _for_all_losses(program)
    return None


@remembered
def _for_all_losses(program: Program) -> Steps:
    """One finding stands for many a `raise`."""
    steps: Steps = []
    for loss in losses(program):
        steps.append(Feature(SHOWING[loss.kind]))
        classes = (cls for failure in loss.failures for cls in classes_to_name(program, failure))
        steps += map(OwnError, map(_name_at_run_time, classes))
    return list(dict.fromkeys(steps))


def _name_at_run_time(cls: str | ast.ClassDef) -> str:
    if isinstance(cls, ast.ClassDef):
        return cls.name
    module, _, name = cls.rpartition(".")
    return getattr(getattr(builtins, name, None), "__name__", name) if module == "builtins" else name


def all_error_text(program: Program, finding: Finding) -> Steps | None:
    """With `--keep-error-text all`. Otherwise the finding is a note, which stays."""
    return [Feature("all-errors"), *map(Feature, SHOWING.values())] if finding.edits else None


def nested_call(program: Program, finding: Finding) -> Steps | None:
    method = last_name(getattr(finding.at, "func", None))
    return [Feature(IN_THE_REQUEST[method]), Feature("current-request")] if method in IN_THE_REQUEST else None


def replaced_method(program: Program, finding: Finding) -> Steps | None:
    return [Feature("tool-calls")] if getattr(finding.at, "attr", "") == "call_tool" else None


def inner_server(program: Program, finding: Finding) -> Steps | None:
    at = finding.at
    name = last_name(at) or string_of(at) if isinstance(at, ast.AST) else None
    return [Feature(PRIVATE[name])] if name in PRIVATE else None


def questions(program: Program, finding: Finding) -> Steps | None:
    """Where the fix for v2 is refused, as for a tool that writes before it asks, so is the feature."""
    return [Feature("questions")] if finding.edits else None


def changes(program: Program, finding: Finding) -> Steps | None:
    return [Feature("changes")] if finding.edits else None


def progress(program: Program, finding: Finding) -> Steps | None:
    return [Feature("progress")] if finding.edits else None


def event_limit(program: Program, finding: Finding) -> Steps | None:
    """The compat module's Streamable HTTP client raises the limit. `sse_client` has no such option on 2.3."""
    return None if finding.at in program.calls_to(SSE) else []
