"""The format `github`: workflow commands that annotate a pull request."""

from __future__ import annotations

from mcp_migrate.output.places import checkout, relative
from mcp_migrate.output.stream import visible
from mcp_migrate.output.view import View, in_full

LEVELS = {"error": "error", "warning": "warning", "note": "notice"}
IN_PROPERTIES = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C", "\r": "%0D", "\n": "%0A"})


def render(view: View) -> str:
    base, lines = checkout(), []
    for each in view.diagnostics:
        file = relative(each.path, base)
        place = {"file": file, "line": each.line, "endLine": each.end_line}
        # GitHub rejects columns on an annotation of several lines.
        place |= {"col": each.column, "endColumn": each.end_column} if each.line == each.end_line else {}
        text = f"{file}:{each.line}:{each.column}: {in_full(each)}"
        lines.append(_command(LEVELS[each.severity.value], text, {"title": f"mcp-migrate ({each.rule})", **place}))
    for failure in view.failures:
        place = {"file": relative(failure.path, base), "line": failure.line or 1}
        lines.append(_command("error", f"{place['file']}: {failure.cause}", {"title": "mcp-migrate", **place}))
    lines += (_command("error", bug, {"title": "Bug in mcp-migrate"}) for bug in view.bugs)
    return "".join(lines)


def _command(level: str, text: str, properties: dict[str, object]) -> str:
    settings = ",".join(f"{name}={visible(str(value).translate(IN_PROPERTIES))}" for name, value in properties.items())
    return f"::{level} {settings}::{visible(text).replace('%', '%25')}\n"
