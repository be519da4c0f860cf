"""Changes as a patch that `git apply` takes."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

from mcp_migrate.engine.outcome import Change
from mcp_migrate.output.places import relative
from mcp_migrate.output.stream import Stream, visible
from mcp_migrate.text.diff import LineMatcher
from mcp_migrate.workspace.discovery import repository_root

LINE_STYLES = {"+++": "bold", "---": "bold", "+": "green", "-": "red", "@@": "cyan", "": ""}


def patch(changes: list[Change], base: Path) -> bytes:
    return b"".join(line for change in changes for line in _file_patch(change, base))


def base_for(changes: list[Change]) -> Path:
    """The folder to apply it in: this one if possible, but `git apply` refuses a path that leads upwards."""
    if all(change.path.is_relative_to(Path.cwd()) for change in changes):
        return Path.cwd()
    shared = Path(os.path.commonpath([change.path.parent for change in changes]))
    return repository_root(shared) or shared


def for_reading(data: bytes, out: Stream) -> Iterator[str]:
    for line in data.decode(errors="backslashreplace").split("\n")[:-1]:
        style = next(style for start, style in LINE_STYLES.items() if line.startswith(start))
        yield out.paint(visible(line.removesuffix("\r")), style)


def _file_patch(change: Change, base: Path) -> Iterator[bytes]:
    name = os.fsencode(relative(change.path, base))
    old, new = (io.BytesIO(side or b"").readlines() for side in (change.before, change.after))
    yield b"--- %s\n" % (b"/dev/null" if change.before is None else _label(b"a/" + name))
    yield b"+++ %s\n" % (b"/dev/null" if change.after is None else _label(b"b/" + name))
    for group in LineMatcher(old, new).get_grouped_opcodes():
        yield b"@@ -%s +%s @@\n" % (_range(group[0][1], group[-1][2]), _range(group[0][3], group[-1][4]))
        for kind, start, end, new_start, new_end in group:
            if kind == "equal":
                yield from _marked(b" ", old[start:end])
            else:
                yield from _marked(b"-", old[start:end])
                yield from _marked(b"+", new[new_start:new_end])


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line
        if not line.endswith(b"\n"):
            yield b"\n\\ No newline at end of file\n"


def _range(start: int, end: int) -> bytes:
    if end == start:
        return b"%d,0" % start
    if end == start + 1:
        return b"%d" % end
    return b"%d,%d" % (start + 1, end - start)


def _label(name: bytes) -> bytes:
    """Quoted as git does it."""
    escaped = re.sub(rb'[\x00-\x1f\x7f"\\]', lambda match: b"\\%03o" % match[0][0], name)
    if escaped != name:
        return b'"' + escaped + b'"'
    return name + b"\t" if b" " in name else name
