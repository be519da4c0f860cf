"""A progress bar, shown only once a run in a terminal has lasted long enough to need one."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from mcp_migrate.engine.run import Progress
from mcp_migrate.output.stream import Stream

PATIENCE_SECONDS = 0.5


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    if not Stream(sys.stderr).is_terminal:
        yield None
        return
    due, draw = time.monotonic() + PATIENCE_SECONDS, None

    def advance(done: int, total: int) -> None:
        nonlocal draw
        if not draw and done < total and time.monotonic() > due:
            draw = _open_bar(stack)
        if draw:
            draw(done, total)

    with ExitStack() as stack:
        yield advance


def _open_bar(stack: ExitStack) -> Progress:
    from rich import progress
    from rich.console import Console

    columns = "Projects", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    # It redraws without a thread of its own, which would make it unsafe to fork workers.
    bar = progress.Progress(
        *columns, console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False
    )
    task = stack.enter_context(bar).add_task("")
    return lambda done, total: bar.update(task, completed=done, total=total, refresh=True)
