"""Writing a group's changes to disk, all or none.

The new files are first staged in one folder. A journal, put there last, commits them; then each is renamed into
place. A run that dies before the journal has changed nothing. After it, the next run completes the renames.
"""

from __future__ import annotations

import json
import os
import shutil
import stat
import zlib
from contextlib import suppress
from pathlib import Path

from mcp_migrate.engine.outcome import Change
from mcp_migrate.text.source import BadInput, read_bytes
from mcp_migrate.workspace.discovery import STAGE

JOURNAL = "journal.json"
FOREIGN = "was not left by us; delete it"
UNTOUCHED = "nothing in its project was written"


def write(changes: list[Change]) -> None:
    if not changes:
        return
    path = root = Path(os.path.commonpath([each.path.resolve().parent for each in changes]))
    stage = root / STAGE
    try:
        stage.mkdir()
        for number, (path, before, after) in enumerate(changes):
            _require_writable(path, before)
            (staged := stage / str(number)).write_bytes(after)
            if before is not None:
                shutil.copymode(path, staged)
                with suppress(OSError, AttributeError):  # Only root may give a file away, and only on POSIX.
                    os.chown(staged, path.stat().st_uid, path.stat().st_gid)
        entries = [(os.path.relpath(each.path.resolve(), root), _checksum(each.before)) for each in changes]
        (stage / "draft").write_text(json.dumps(entries))
        os.replace(stage / "draft", stage / JOURNAL)
    except OSError as error:
        raise BadInput(path, f"{error.strerror}; {UNTOUCHED}") from error
    finally:
        resume(root)


def _require_writable(path: Path, before: bytes | None) -> None:
    if _content(path) != before:
        raise BadInput(path, f"changed while we worked on it; {UNTOUCHED}")
    read_only = before is not None and not path.stat().st_mode & stat.S_IWUSR
    if read_only or not os.access(path.parent, os.W_OK):
        raise BadInput(path if read_only else path.parent, f"is read-only; {UNTOUCHED}")


def resume(root: Path) -> None:
    """Complete what the journal commits, and clear the stage. Without a journal there is only the clearing."""
    stage = root / STAGE
    try:
        entries = json.loads(read_bytes(stage / JOURNAL)) if (stage / JOURNAL).exists() else []
        waiting = {stage / str(number): (root / name, checksum) for number, (name, checksum) in enumerate(entries)}
    except (ValueError, TypeError) as error:
        raise BadInput(stage, FOREIGN) from error
    waiting = {staged: entry for staged, entry in waiting.items() if staged.exists()}
    for path, checksum in waiting.values():
        if not path.resolve().is_relative_to(root.resolve()) or ".git" in path.relative_to(root).parts:
            raise BadInput(stage, FOREIGN)
        if _checksum(_content(path)) != checksum:
            raise BadInput(
                path, f"changed after a fix was interrupted; restore it, or delete {STAGE} and undo that fix"
            )
    try:
        for staged, (path, _) in waiting.items():
            shutil.move(staged, path)
    except OSError as error:
        raise BadInput(path, f"{error.strerror}; run the fix again to complete it") from error
    except KeyboardInterrupt:
        resume(root)
        raise
    shutil.rmtree(stage, ignore_errors=True)


def _content(path: Path) -> bytes | None:
    return read_bytes(path) if path.exists() else None


def _checksum(data: bytes | None) -> int | None:
    return None if data is None else zlib.crc32(data)
