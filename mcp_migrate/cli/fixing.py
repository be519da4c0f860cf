"""What `fix` and `pin` do: work out the changes, write them, and refresh the locks if asked to."""

from __future__ import annotations

import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from mcp_migrate.cli.running import Display, finish, start
from mcp_migrate.engine import locks, migration, writing
from mcp_migrate.engine.outcome import Outcome
from mcp_migrate.engine.run import Run
from mcp_migrate.output.fix_summary import FixSummary, needs_way_back
from mcp_migrate.output.places import shown
from mcp_migrate.output.stream import Stream, listed
from mcp_migrate.output.view import View
from mcp_migrate.output.way_back import saved_undo, stash_would_undo
from mcp_migrate.rewrite import background
from mcp_migrate.text.source import BadInput
from mcp_migrate.workspace.settings import Major, Settings


def fix_in_place(settings: Settings, display: Display, *, lock: bool = False) -> NoReturn:
    background.while_waiting(writing.lock)  # Its library is slow to load.
    run = start(migration.fix, settings, display)
    if run.stages:
        _recover(run.stages, settings)
        run = start(migration.fix, settings, display)
    paths = [change.path for change in run.changes]
    if lock:
        paths += [stale.path for stale in locks.stale_locks(run)]
    can_stash = needs_way_back(View(run, fixing=True)) and stash_would_undo(paths)
    for outcome in run.outcomes:
        _write(outcome, run)
    if lock:
        locks.refresh(run)
    view = View(run, verbose=display.verbose, fixing=True)
    way_back = ""
    if needs_way_back(view):
        way_back = "git stash" if can_stash else saved_undo(run.changes)
    finish(FixSummary(view, way_back), display)


def _recover(stages: list[Path], settings: Settings) -> None:
    def may_write(path: Path) -> bool:
        return settings.target is not Major.V1 and settings.covers(path)

    err = Stream(sys.stderr)
    for stage in stages:
        with suppress(BadInput):  # The next look at the tree meets the stage again, and says what is wrong.
            written = writing.recover(stage, may_write)
            if written:
                err.lines([err.prose(f"Completed a fix that was interrupted, in {listed(list(map(shown, written)))}.")])


def _write(outcome: Outcome, run: Run) -> None:
    unsettled = [problem.path.parent for problem in run.problems if problem.path in run.stages]
    if any(change.path.is_relative_to(folder) for change in outcome.changes for folder in unsettled):
        outcome.drop_changes()
        return
    try:
        writing.write(outcome.changes)
    except BadInput as failure:
        outcome.failures.append(failure)
        outcome.drop_changes()
