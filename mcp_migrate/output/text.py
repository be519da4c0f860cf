"""Findings and summaries for people."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from mcp_migrate.findings import Diagnostic, Fix, Severity
from mcp_migrate.run import Run

FIX_WORDS = {Fix.SAFE: "fixable", Fix.UNSAFE: "fixable with --unsafe-fixes", Fix.NONE: "needs a person"}


def shown(path: Path) -> str:
    return os.path.relpath(path)


def finding(each: Diagnostic) -> str:
    status = FIX_WORDS.get(each.fix) or f"fix withheld: {each.withheld_because}"
    head = f"{shown(each.path)}:{each.line}:{each.column}: {each.severity.value} [{each.rule}] {each.message}"
    return f"{head}\n    {each.source.strip()}\n    {each.advice} ({status})\n"


def problems(run: Run) -> Iterator[str]:
    for each in [*run.problems, *(each for outcome in run.outcomes for each in (*outcome.failures, *outcome.skipped))]:
        yield f"{shown(each.path)}{f':{each.line}' if each.line else ''}: {each.cause}"
    for outcome in run.outcomes:
        yield from (f"This is a bug in mcp-migrate, and that project was left as it was: {bug}" for bug in outcome.bugs)


def summary(run: Run, fixing: bool) -> str:
    errors, warnings = len(run.errors), sum(each.severity is Severity.WARNING for each in run.diagnostics)
    if not run.outcomes:
        return "Nothing here uses the MCP SDK."
    if not fixing:
        return f"{errors} errors, {warnings} warnings. " + ("Next: mcp-migrate fix" if errors else "Nothing to do.")
    done = f"Made {sum(len(each.fixed) for each in run.outcomes)} fixes in {len(run.changes)} files."
    if errors:
        return f"This will not work on v2 until these {errors} places are edited. {done}"
    return f"{done} Next: reinstall and run your tests."
