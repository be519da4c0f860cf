"""Writing a group's changes to disk, all or none, and one run at a time.

The new files are first staged in a fresh folder. A journal, put there last, commits them; then each is renamed into
place. A run that dies before the journal has changed nothing. After it, the next `fix` completes the renames.

A journal counts only in the folder in which it was written. It records the inode and change time of a file beside
it, which no checkout, archive or copy can reproduce.
"""

from __future__ import annotations

import json
import os
import shutil
import stat
import tempfile
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple

from mcp_migrate.engine.outcome import Change
from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import BadInput, read_bytes
from mcp_migrate.workspace.discovery import STAGE, Interrupted

JOURNAL = "journal.json"
STAGED_NAME = regex(r"\d+|seal|draft")
UNTOUCHED = "nothing in its project was written"
START_OVER = "undo any fix that was interrupted here, and delete this folder"


class Entry(NamedTuple):
    """One file of a journal, with the checksums of its contents."""

    staged: Path
    path: Path
    before: int | None
    after: int | None


def write(changes: list[Change]) -> None:
    if not changes:
        return
    root = Path(os.path.commonpath([change.path.parent for change in changes]))
    with lock():
        for change in changes:
            _require_writable(change)
        try:
            stage = Path(tempfile.mkdtemp(prefix=f"{STAGE}-", dir=root))
        except OSError as error:
            raise BadInput(root, f"{error.strerror}; {UNTOUCHED}") from error
        try:
            _fill(stage, changes)
        finally:
            _finish(stage)


def waiting_in(stage: Path) -> list[Entry]:
    """What a run that died has yet to put in place. Nothing if it had not begun, or was undone since."""
    entries = _read_journal(stage)
    now = {entry: _checksum(_content(entry.path)) for entry in entries}
    waiting = [entry for entry in entries if entry.staged.exists()]
    done = [entry for entry in entries if not entry.staged.exists()]
    # Going back with git leaves new files behind.
    if not waiting or all(now[entry] == entry.before for entry in done if entry.before is not None):
        return []
    if any(now[entry] != entry.before for entry in waiting) or any(now[entry] != entry.after for entry in done):
        raise Interrupted(stage, f"files have changed since it was left; {START_OVER}")
    return waiting


def recover(stage: Path, may_write: Callable[[Path], bool]) -> list[Path]:
    """Complete what a run that died had begun, and clear its stage. Returns the files written."""
    with lock():
        waiting = waiting_in(stage)
        if not all(may_write(entry.path) for entry in waiting):
            return []
        if waiting:
            _finish(stage)
        elif _is_ours(stage):
            _clear(stage)
    return [entry.path for entry in waiting]


def lock() -> AbstractContextManager[object]:
    """One for all runs of a user, since their folders may overlap. It is held only while files are written."""
    from filelock import FileLock

    user = os.getuid() if os.name == "posix" else ""
    return FileLock(Path(tempfile.gettempdir(), f"mcp-migrate-{user}.lock"))


def _require_writable(change: Change) -> None:
    path = change.path
    if path.is_symlink():
        raise BadInput(path, f"is a link; {UNTOUCHED}")
    if _content(path) != change.before:
        raise BadInput(path, f"changed while we worked on it; {UNTOUCHED}")
    if change.before is not None and not path.stat().st_mode & stat.S_IWUSR:
        raise BadInput(path, f"is read-only; {UNTOUCHED}")
    if not os.access(path.parent, os.W_OK):
        raise BadInput(path.parent, f"is read-only; {UNTOUCHED}")


def _fill(stage: Path, changes: list[Change]) -> None:
    path = stage
    files = []
    try:
        for number, (path, before, after) in enumerate(changes):
            staged = stage / str(number)
            staged.write_bytes(after or b"")
            if before is not None:
                shutil.copymode(path, staged)
                with suppress(OSError, AttributeError):  # Only root may give a file away, and only on POSIX.
                    os.chown(staged, path.stat().st_uid, path.stat().st_gid)
            files.append([os.path.relpath(path, stage.parent), _checksum(before), _checksum(after)])
        (stage / "seal").touch()
        (stage / "draft").write_text(json.dumps({"seal": _seal(stage), "files": files}))
        os.replace(stage / "draft", stage / JOURNAL)
    except OSError as error:
        raise BadInput(path, f"{error.strerror}; {UNTOUCHED}") from error


def _finish(stage: Path) -> None:
    """Make the renames that the journal commits, if there is one, and clear the stage."""
    try:
        for entry in _read_journal(stage):
            if entry.staged.exists():
                _put_in_place(entry)
        _clear(stage)
    except OSError as error:
        raise BadInput(Path(error.filename2 or stage), f"{error.strerror}; run `fix` again to complete it") from error
    except KeyboardInterrupt:
        _finish(stage)
        raise


def _put_in_place(entry: Entry) -> None:
    if entry.after is None:
        entry.path.unlink(missing_ok=True)
        entry.staged.unlink()
    else:
        os.replace(entry.staged, entry.path)


def _clear(stage: Path) -> None:
    # The journal goes first: without its seal it would look foreign.
    (stage / JOURNAL).unlink(missing_ok=True)
    shutil.rmtree(stage, ignore_errors=True)


def _read_journal(stage: Path) -> list[Entry]:
    if not (stage / JOURNAL).exists():
        return []
    with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
        journal = json.loads((stage / JOURNAL).read_bytes())
        if journal["seal"] == _seal(stage) and not stage.is_symlink():
            return [
                Entry(staged=stage / str(number), path=stage.parent / name, before=before, after=after)
                for number, (name, before, after) in enumerate(journal["files"])
            ]
    raise Interrupted(stage, f"was not left by us in this place; {START_OVER}")


def _is_ours(stage: Path) -> bool:
    if stage.name == STAGE or stage.is_symlink() or not stage.is_dir():
        return False
    return all(name == JOURNAL or STAGED_NAME.fullmatch(name) for name in os.listdir(stage))


def _seal(stage: Path) -> list[int]:
    status = (stage / "seal").lstat()
    return [status.st_ino, status.st_ctime_ns]


def _content(path: Path) -> bytes | None:
    return read_bytes(path) if path.exists() else None


def _checksum(data: bytes | None) -> int | None:
    return None if data is None else zlib.crc32(data)
