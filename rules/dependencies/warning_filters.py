"""Test configurations that turn v2's deprecation warnings into failures."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mcp_migrate.api import Finding, History, Manifest, Origin, Program, ReplaceText, Span, regex, rule

from ..usage.questions import deprecated_calls

CATEGORY = "MCPDeprecationWarning"
FILTER = f"default::mcp.{CATEGORY}"
CONFIGURATIONS = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini")
ERROR = r"error(?:::(?:User)?Warning)?"
SETTING = regex(r"(?m)^(filterwarnings|addopts)[ \t]*=.*(?:\n(?:[ \t\"'#].*|\r?$))*")
IN_FILTERS = regex(rf"(?m)(?:(?<=[\"'])|(?<=\s)|(?<==)){ERROR}(?=([\"'])|[ \t]*\r?$)")
IN_OPTIONS = regex(rf"-W(?: ?|[\"'],\s*[\"']){ERROR}(?![\w:])")


@rule(
    "warnings-as-errors",
    before='filterwarnings = ["error"]',
    after=f'filterwarnings = ["error", "{FILTER}"]',
    history=History.SUSPECT,
    on_both="own",
)
def warnings_as_errors(program: Program) -> Iterator[Finding]:
    """v2 warns when logging, sampling or roots are used, and a suite that makes warnings errors then fails."""
    for project in program.projects:
        if project.origin is Origin.BOTH:
            continue
        for manifest in project.manifests:
            for error, in_list in _error_filters(manifest):
                if deprecated_calls(program):
                    message = (
                        "The project uses a part of the protocol for which v2 warns, and this makes that an error."
                    )
                    edit = ReplaceText(error, error.text + _addition(error, in_list))
                    yield Finding(error, message, f"Add the filter `{FILTER}`.", [edit])


def _error_filters(manifest: Manifest) -> Iterator[tuple[Span, bool]]:
    """Each with whether it stands in a TOML list."""
    file = manifest.file
    if file.path.name not in CONFIGURATIONS or CATEGORY in file.text:
        return
    for setting in SETTING.finditer(file.text):
        pattern = IN_FILTERS if setting[1] == "filterwarnings" else IN_OPTIONS
        if found := pattern.search(file.text, *setting.span()):
            yield Span(file, *found.span()), bool(re.search(r"= ?\[", setting[0]))


def _addition(error: Span, in_list: bool) -> str:
    file, start, end = error
    following = file.text[end : end + 1]
    is_option = error.text.startswith("-W")
    text = f"-W{FILTER}" if is_option else FILTER
    if in_list and following in ("'", '"'):
        quote = following
        is_alone = file.line_at(start).strip(" \t,") == f"{quote}{error.text}{quote}"
        gap = file.newline + file.indent_at(start) if is_alone else " "
        return f"{quote},{gap}{quote}{text}"
    if is_option:
        return f" {text}"
    if following == '"':
        return f"\\n{text}"
    return file.newline + (file.indent_at(start) or "    ") + text
