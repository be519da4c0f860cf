"""The files that could not be used, and our own bugs."""

from __future__ import annotations

from collections.abc import Iterator

from mcp_migrate.output.places import place_of
from mcp_migrate.output.result import Result
from mcp_migrate.output.stream import SEVERITY_STYLES, Stream


def problems(result: Result, err: Stream) -> Iterator[str]:
    for severity, text in problem_texts(result):
        yield complaint(text, err, severity)


def problem_texts(result: Result) -> list[tuple[str, str]]:
    said = [("error", f"{place_of(each)}: {each.cause}") for each in result.failures]
    said += [
        ("warning", f"{place_of(each)}: {each.cause}; skipped, as it does not mention the SDK")
        for each in result.skipped
    ]
    said += [
        ("error", f"This is a bug in mcp-migrate, and that project was left as it was: {bug}") for bug in result.bugs
    ]
    return said


def complaint(text: str, err: Stream, severity: str = "error") -> str:
    return err.prose(text, " " * (len(severity) + 2), err.paint(f"{severity}: ", SEVERITY_STYLES[severity]))
