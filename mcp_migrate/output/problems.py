"""The files that could not be used, and our own bugs."""

from __future__ import annotations

from collections.abc import Iterator

from mcp_migrate.output.places import place_of
from mcp_migrate.output.stream import SEVERITY_STYLES, Stream
from mcp_migrate.output.view import View


def problems(view: View, err: Stream) -> Iterator[str]:
    for severity, text in problem_texts(view):
        yield complaint(text, err, severity)


def problem_texts(view: View) -> list[tuple[str, str]]:
    said = [("error", f"{place_of(failure)}: {failure.cause}") for failure in view.failures]
    for failure in view.skipped:
        said.append(("warning", f"{place_of(failure)}: {failure.cause}; skipped, as it does not mention the SDK"))
    for failure in view.run.git_failures:
        said.append(("warning", f"{place_of(failure)}: {failure.cause}; only .gitignore files say what is left out"))
    for bug in view.bugs:
        said.append(("error", f"This is a bug in mcp-migrate, and that project was left as it was: {bug}"))
    return said


def complaint(text: str, err: Stream, severity: str = "error") -> str:
    return err.prose(text, " " * (len(severity) + 2), err.paint(f"{severity}: ", SEVERITY_STYLES[severity]))
