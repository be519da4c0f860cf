"""The format `github`: workflow commands that annotate a pull request."""

from __future__ import annotations

from mcp_migrate.output.places import checkout, relative
from mcp_migrate.output.stream import visible
from mcp_migrate.output.view import View, in_full

LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
IN_PROPERTIES = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C", "\r": "%0D", "\n": "%0A"})


def render(view: View) -> str:
    base, lines = checkout(), []
    for diagnostic in view.diagnostics:
        file = relative(diagnostic.path, base)
        place = {"file": file, "line": diagnostic.line, "endLine": diagnostic.end_line}
        # GitHub rejects columns on an annotation of several lines.
        if diagnostic.line == diagnostic.end_line:
            place |= {"col": diagnostic.column, "endColumn": diagnostic.end_column}
        text = f"{file}:{diagnostic.line}:{diagnostic.column}: {in_full(diagnostic)}"
        lines.append(
            _command(LEVELS[diagnostic.severity.value], text, {"title": f"mcp-migrate ({diagnostic.rule})", **place})
        )
    for failure in view.failures:
        place = {"file": relative(failure.path, base), "line": failure.line or 1}
        lines.append(_command("error", f"{place['file']}: {failure.cause}", {"title": "mcp-migrate", **place}))
    lines += (_command("error", bug, {"title": "Bug in mcp-migrate"}) for bug in view.bugs)
    return "".join(lines)


def _command(level: str, text: str, properties: dict[str, object]) -> str:
    settings = ",".join(f"{name}={visible(str(value).translate(IN_PROPERTIES))}" for name, value in properties.items())
    return f"::{level} {settings}::{visible(text).replace('%', '%25')}\n"
