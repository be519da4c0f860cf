"""The notice of copyright or licence with which a project's files begin."""

from __future__ import annotations

import re
from collections import Counter

from mcp_migrate.api import Project

SAMPLE_SIZE = 50
OPENING_COMMENT = re.compile(r"(?:#!.*\n)?(?:#.*coding[:=].*\n)?\s*((?:#.*\n)+)")
NOTICE = re.compile(r"(?i)copyright|©|\(c\)|licen[cs]e|SPDX-")
FOR_TOOLS = re.compile(r"(?ms)^# /// \w+$.*?^# ///\n|^#\s*(?:ruff|flake8|pylint|mypy|pyright|type|fmt|isort):[^\n]*\n")


def shared_header(project: Project) -> str:
    """The commonest one, with a blank line after it. Empty unless most files have one."""
    paths = [path for path in project.python_paths if path not in project.compat_paths]
    spread = paths[:: len(paths) // SAMPLE_SIZE + 1]
    notices = [_notice(text) for text in map(project.tree.text, spread) if text.strip()]
    counts = Counter(filter(None, notices))
    if counts.total() * 2 <= len(notices):
        return ""
    ((commonest, count),) = counts.most_common(1)
    is_shared = count > 1 or len(notices) == 1
    return f"{commonest}\n" if is_shared else ""


def _notice(text: str) -> str:
    opening = OPENING_COMMENT.match(text.replace("\r\n", "\n"))
    comment = FOR_TOOLS.sub("", opening[1]) if opening else ""
    return comment if NOTICE.search(comment) else ""
