"""Where libcst runs. Loading it takes as long as analysing a small project, so a second process does that meanwhile."""

from __future__ import annotations

import atexit
import os
import pickle
import signal
import sys
from bisect import bisect_left
from collections.abc import Callable
from itertools import accumulate
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, NoReturn

if TYPE_CHECKING:
    from mcp_migrate.rewrite.job import Job

EDITS_WHILE_LOADING = 300


class _Assistant(NamedTuple):
    employer: int
    """The id of the process that started it. Others that fork from there inherit its pipes, and must not use them."""
    jobs: BinaryIO
    answers: BinaryIO


_assistants: list[_Assistant] = []
_chores: list[Callable[[], object]] = []


def start() -> None:
    """For a command that is about to rewrite code. It pays only where a fork is cheap and a core is free."""
    if sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
        return
    job_reader, job_writer = os.pipe()
    answer_reader, answer_writer = os.pipe()
    process = os.fork()
    if not process:
        os.close(job_writer)
        os.close(answer_reader)
        _serve(os.fdopen(job_reader, "rb"), os.fdopen(answer_writer, "wb"))
    os.close(job_reader)
    os.close(answer_writer)
    atexit.register(os.kill, process, signal.SIGKILL)
    _assistants.append(_Assistant(os.getpid(), os.fdopen(job_writer, "wb"), os.fdopen(answer_reader, "rb")))


def while_waiting(chore: Callable[[], object]) -> None:
    """Something that saves time later, to be done if this process comes to wait for the other."""
    _chores.append(chore)


def carry_out(jobs: list[Job]) -> list[str]:
    """The new text of each file."""
    assistant = next((each for each in _assistants if each.employer == os.getpid()), None)
    if not assistant or not jobs:
        return _carry_out_here(jobs)
    share = _assistants_share(jobs)
    _send(jobs[:share], assistant.jobs)
    try:
        own = _carry_out_here(jobs[share:])
        while _chores:
            _chores.pop()()
    finally:
        answer: list[str] | Exception = pickle.load(assistant.answers)
    if isinstance(answer, Exception):
        raise answer
    return answer + own


def _assistants_share(jobs: list[Job]) -> int:
    """How many of the jobs. It takes as many edits as it can do while this process loads libcst, and half of the rest."""
    edits_so_far = list(accumulate(len(job.edits) + len(job.import_edits) for job in jobs))
    return bisect_left(edits_so_far, (edits_so_far[-1] + EDITS_WHILE_LOADING) // 2) + 1


def _carry_out_here(jobs: list[Job]) -> list[str]:
    if not jobs:
        return []
    from mcp_migrate.rewrite.python import rewritten

    return list(map(rewritten, jobs))


def _serve(jobs: BinaryIO, answers: BinaryIO) -> NoReturn:
    """Ends when the other side closes the pipe, or on an interrupt."""
    try:
        from mcp_migrate.rewrite import python  # noqa: F401
        from mcp_migrate.text.syntax import allow_deep_nesting

        allow_deep_nesting()
        while True:
            given = pickle.load(jobs)
            try:
                _send(_carry_out_here(given), answers)
            except Exception as error:
                _send(RuntimeError(repr(error)), answers)
    finally:
        os._exit(0)


def _send(message: object, pipe: BinaryIO) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
