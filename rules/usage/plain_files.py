"""Reading a project's files that are not code."""

from __future__ import annotations

from pathlib import Path

from mcp_migrate.api import Project, SourceFile, Span


def whole_file(project: Project, path: Path, word: str) -> Span | None:
    """None unless it is in UTF-8, has that word and is ours to write."""
    if path in project.tree.read_only or path.is_symlink():
        return None
    text = project.tree.text(path)
    if word not in text.lower() or "\ufffd" in text:
        return None
    file = SourceFile.decode(path, project.tree.read(path), "utf-8")
    return Span(file, 0, len(file.text))
