"""The commands that refresh locks after `fix`, and running them."""

from __future__ import annotations

import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from mcp_migrate.contract.findings import Diagnostic
from mcp_migrate.engine.outcome import Change
from mcp_migrate.engine.run import Run
from mcp_migrate.text.source import BadInput, read_bytes
from mcp_migrate.workspace.manifests import Kind, kind_of


class Step(NamedTuple):
    command: str
    """Quoted as for a POSIX shell."""
    folder: Path


def step_for(diagnostic: Diagnostic) -> Step:
    return Step(command=diagnostic.next_step, folder=diagnostic.path.parent)


def stale_locks(run: Run) -> list[Diagnostic]:
    """In the order to refresh them. That of a project which could not be fixed has to stay as it is."""
    fixed = [outcome for outcome in run.outcomes if not outcome.halted_because and not outcome.bugs]
    stale = [diagnostic for outcome in fixed for diagnostic in outcome.diagnostics if diagnostic.next_step]
    return sorted(stale, key=lambda diagnostic: (_may_be_export(diagnostic.path), diagnostic.order))


def _may_be_export(path: Path) -> bool:
    """An export is made from a tool's own lock, so that comes first."""
    return path.suffix != ".lock" or kind_of(path) is not Kind.LOCK


def steps_of(run: Run) -> list[Step]:
    return list(dict.fromkeys(map(step_for, stale_locks(run))))


def refresh(run: Run) -> None:
    """Run each step, and record in the run which files changed and which steps failed."""
    stale = stale_locks(run)
    before = {diagnostic.path: read_bytes(diagnostic.path) for diagnostic in stale}
    failures = {step: _attempt(step) for step in steps_of(run)}
    for outcome in run.outcomes:
        for diagnostic in [found for found in outcome.diagnostics if found in stale]:
            path, step = diagnostic.path, step_for(diagnostic)
            failure = failures[step]
            after = read_bytes(path)
            if after == before[path]:
                run.failed_steps.append(BadInput(path, f"`{step.command}` {failure or 'did not change it'}"))
                continue
            if failure:
                run.failed_steps.append(BadInput(path, f"`{step.command}` {failure}"))
            else:
                outcome.diagnostics.remove(diagnostic)
            outcome.add_change(Change(path=path, before=before[path], after=after))


def _attempt(step: Step) -> str:
    """Why it failed, if it did."""
    try:
        # Standard output is for our findings.
        done = subprocess.run(shlex.split(step.command), cwd=step.folder, stdout=sys.stderr)
    except OSError as error:
        return f"cannot be run: {error.strerror}"
    return f"failed with exit code {done.returncode}" if done.returncode else ""
