"""Running a job on each group of projects, in several processes where that pays."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from mcp_migrate.workspace.projects import Project

T = TypeVar("T")
Job = Callable[[list[Project]], T]
FILES_PER_PROCESS = 100
"""With fewer, starting a process costs more than it saves."""
MAX_PROCESSES = 8

_inherited: list[tuple[Job[Any], list[list[Project]]]] = []


def each_result(job: Job[T], groups: list[list[Project]]) -> Iterator[T]:
    files = sum(len(project.python_paths) for group in groups for project in group)
    # Only a fork starts at no cost, with the tree and the rules in place.
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    processes = min(cores, MAX_PROCESSES, len(groups), files // FILES_PER_PROCESS)
    if processes < 2:
        yield from (_run(job, group, is_last=group is groups[-1]) for group in groups)
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    gc.freeze()
    _inherited[:] = [(job, groups)]
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _become_worker)
    try:
        yield from pool.map(_run_inherited, range(len(groups)))
    finally:
        # Without waiting, the pool and the interpreter's exit race to close one pipe, which prints a traceback.
        pool.shutdown(cancel_futures=True)
        gc.unfreeze()


def _become_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ.setdefault("RAYON_NUM_THREADS", "1")  # For ruff. The other cores are taken.


def _run_inherited(index: int) -> Any:
    job, groups = _inherited[0]
    return _run(job, groups[index], is_last=False)


def _run(job: Job[T], group: list[Project], is_last: bool) -> T:
    fresh = [project.reloaded() for project in group]  # So that `group` holds on to no syntax tree.
    result = job(fresh)
    if not is_last:
        fresh.clear()
        group[0].tree.release(path for project in group for path in project.paths)
        # The command turns the collector off, since nothing dies before its project is done.
        gc.collect(0)
    return result
