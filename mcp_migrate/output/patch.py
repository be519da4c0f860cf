"""Changes as a patch that `git apply` takes."""

from __future__ import annotations

import difflib
import io
import os
from collections.abc import Iterator
from pathlib import Path

from mcp_migrate.migration import Change


def patch(changes: list[Change], base: Path) -> bytes:
    return b"".join(line for change in changes for line in _file_patch(change, base))


def _file_patch(change: Change, base: Path) -> Iterator[bytes]:
    name = os.fsencode(Path(os.path.relpath(change.path, base)).as_posix())
    ending = b"\t" if b" " in name else b""
    old, new = (io.BytesIO(side or b"").readlines() for side in (change.before, change.after))
    labels = b"/dev/null" if change.before is None else b"a/" + name + ending, b"b/" + name + ending
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, *labels):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
