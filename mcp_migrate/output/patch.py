"""Changes as a patch that `git apply` takes."""

from __future__ import annotations

import difflib
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

from mcp_migrate.discovery import repository_root
from mcp_migrate.outcome import Change
from mcp_migrate.output.places import relative
from mcp_migrate.output.stream import Stream, visible

LINE_STYLES = {"+++": "bold", "---": "bold", "+": "green", "-": "red", "@@": "cyan", "": ""}


def patch(changes: list[Change], base: Path) -> bytes:
    return b"".join(line for change in changes for line in _file_patch(change, base))


def base_for(changes: list[Change]) -> Path:
    """The folder to apply it in: this one if possible, but `git apply` refuses a path that leads upwards."""
    if all(each.path.is_relative_to(Path.cwd()) for each in changes):
        return Path.cwd()
    shared = Path(os.path.commonpath([each.path.parent for each in changes]))
    return repository_root(shared) or shared


def for_reading(data: bytes, out: Stream) -> Iterator[str]:
    for line in data.decode(errors="backslashreplace").split("\n")[:-1]:
        style = next(style for start, style in LINE_STYLES.items() if line.startswith(start))
        yield out.paint(visible(line.removesuffix("\r")), style)


def _file_patch(change: Change, base: Path) -> Iterator[bytes]:
    name = os.fsencode(relative(change.path, base))
    old, new = (io.BytesIO(side or b"").readlines() for side in (change.before, change.after))
    labels = b"/dev/null" if change.before is None else _label(b"a/" + name), _label(b"b/" + name)
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, *labels):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _label(name: bytes) -> bytes:
    """Quoted as git does it."""
    escaped = re.sub(rb'[\x00-\x1f\x7f"\\]', lambda match: b"\\%03o" % match[0][0], name)
    return b'"' + escaped + b'"' if escaped != name else name + b"\t" * (b" " in name)
