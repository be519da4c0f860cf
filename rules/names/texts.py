"""A project's files that are neither code nor manifests."""

from __future__ import annotations

from collections.abc import Iterator

from mcp_migrate.api import Project, SourceFile, Span

from .. import sdk


def text_files(project: Project, *suffixes: str) -> Iterator[Span]:
    """Those in UTF-8 that mention the SDK and are ours to write, each as a whole."""
    for path in project.paths:
        if not path.name.endswith(suffixes) or path in project.tree.read_only or path.is_symlink():
            continue
        text = project.tree.text(path)
        if sdk.PACKAGE in text.lower() and "\ufffd" not in text:
            file = SourceFile.decode(path, project.tree.read(path), "utf-8")
            yield Span(file, 0, len(file.text))
