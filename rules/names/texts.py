"""A project's files that are neither code nor manifests."""

from __future__ import annotations

from collections.abc import Iterator

from mcp_migrate.api import Project, Span

from .. import sdk
from ..usage.plain_files import whole_file


def text_files(project: Project, *suffixes: str) -> Iterator[Span]:
    """Those in UTF-8 that mention the SDK and are ours to write, each as a whole."""
    for path in project.paths:
        if path.name.endswith(suffixes) and (whole := whole_file(project, path, sdk.PACKAGE)):
            yield whole
