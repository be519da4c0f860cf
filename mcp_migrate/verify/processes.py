"""Starting programs so that none of them, nor any child of theirs, outlives the command."""

from __future__ import annotations

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import anyio
from anyio.abc import ByteReceiveStream, Process

PR_SET_CHILD_SUBREAPER = 36
POLL_SECONDS = 0.02
GRACE_SECONDS = 2
LOG_LINES = 20
LONGEST_LINE = 64 * 1024 * 1024
LONGEST_LOG_LINE = 20_000

_running: set[int] = set()


class Log:
    """The last lines that a program wrote."""

    def __init__(self) -> None:
        self.lines: deque[str] = deque(maxlen=LOG_LINES)

    def add(self, line: bytes) -> None:
        if line.strip():
            self.lines.append(line[:LONGEST_LOG_LINE].decode(errors="replace").rstrip())

    async def follow(self, stream: ByteReceiveStream | None) -> None:
        async for line in lines_of(stream):
            self.add(line)


async def lines_of(stream: ByteReceiveStream | None) -> AsyncIterator[bytes]:
    pending = bytearray()
    with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError, anyio.EndOfStream):
        while stream:
            first, *rest = (await stream.receive()).split(b"\n")
            pending += first
            if not rest and len(pending) > LONGEST_LINE:
                rest = [b""]  # Break the line here.
            for part in rest:
                yield bytes(pending)
                pending = bytearray(part)
    if pending:
        yield bytes(pending)


async def exit_code(process: Process) -> int:
    """`wait()` would also wait for the pipes, which a child can hold open."""
    while process.returncode is None:
        await anyio.sleep(POLL_SECONDS)
    return process.returncode


async def finished(process: Process, output: Log, errors: Log, seconds: float) -> int | None:
    """The exit code of a program that gets no input, or None if it takes longer."""
    if process.stdin:
        await process.stdin.aclose()
    with anyio.move_on_after(seconds):
        async with anyio.create_task_group() as pipes:
            pipes.start_soon(output.follow, process.stdout)
            pipes.start_soon(errors.follow, process.stderr)
            await exit_code(process)
            pipes.cancel_scope.deadline = anyio.current_time() + GRACE_SECONDS
    return process.returncode


@asynccontextmanager
async def started(command: Sequence[str], folder: Path, variables: Mapping[str, str]) -> AsyncIterator[Process]:
    process = await anyio.open_process(command, cwd=folder, env=variables, start_new_session=True)
    _running.add(process.pid)
    try:
        yield process
    finally:
        with anyio.CancelScope(shield=True):
            _end_group(process.pid, gently=True)
            with anyio.move_on_after(GRACE_SECONDS):
                await exit_code(process)
            _end_group(process.pid)
            _running.discard(process.pid)
            with anyio.move_on_after(GRACE_SECONDS):
                await exit_code(process)
                await process.aclose()


def _end_group(leader: int, gently: bool = False) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGTERM if gently else signal.SIGKILL)


def _children() -> set[int]:
    """Only Linux is asked, since only there do the orphans of our children become ours."""
    if sys.platform != "linux":
        return set()
    found = set()
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            if int(status.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.add(int(status.parent.name))
    return found


class Workplace:
    """A temporary folder, and the processes that run in it."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="mcp-migrate-")).resolve()
        self._inherited = _children()
        """A shell can hand us children of its own, as with `2> >(tee log)`."""

    def end_strays(self) -> None:
        """End what left its process group, as a daemon does. Call it only when no program is meant to be running."""
        spared = set(self._inherited)
        while strays := _children() - spared:
            for pid in strays:
                try:
                    os.kill(pid, signal.SIGKILL)
                    os.waitpid(pid, 0)
                except (ProcessLookupError, ChildProcessError):
                    continue
                except PermissionError:
                    spared.add(pid)

    def clear(self) -> None:
        for leader in list(_running):
            _end_group(leader)
        self.end_strays()
        shutil.rmtree(self.folder, ignore_errors=True)


@contextmanager
def workplace() -> Iterator[Workplace]:
    """Cleared on the way out, also when a signal ends the run."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    place = Workplace()
    endings = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    previous = {
        ending: signal.getsignal(ending) for ending in endings if signal.getsignal(ending) is not signal.SIG_IGN
    }

    def leave(number: int, _: object) -> None:
        # Unwinding the event loop instead could be cut short by a second Ctrl-C.
        for ending in previous:
            signal.signal(ending, signal.SIG_IGN)
        place.clear()
        os._exit(128 + number)

    for ending in previous:
        signal.signal(ending, leave)
    try:
        yield place
    finally:
        place.clear()
        for ending, handler in previous.items():
            signal.signal(ending, handler)


def innermost(error: BaseException) -> BaseException:
    """Task groups wrap what their tasks raise."""
    while inner := getattr(error, "exceptions", None):
        error = inner[0]
    return error
