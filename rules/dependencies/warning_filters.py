"""Test configurations that turn v2's deprecation warnings into failures."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mcp_migrate.api import Finding, History, Origin, Program, ReplaceText, Span, rule

from ..usage.questions import deprecated_calls

CATEGORY = "MCPDeprecationWarning"
FILTER = f"default::mcp.{CATEGORY}"
CONFIGURATIONS = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini")
ERROR = r"error(?:::(?:User)?Warning)?"
SETTING = re.compile(r"(?m)^(filterwarnings|addopts)[ \t]*=.*(?:\n(?:[ \t\"'#].*|\r?$))*")
IN_FILTERS = re.compile(rf"(?m)(?:(?<=[\"'])|(?<=\s)|(?<==)){ERROR}(?=([\"'])|[ \t]*\r?$)")
IN_OPTIONS = re.compile(rf"-W(?: ?|[\"'],\s*[\"']){ERROR}(?![\w:])")


@rule(
    "warnings-as-errors",
    before='filterwarnings = ["error"]',
    after=f'filterwarnings = ["error", "{FILTER}"]',
    history=History.SUSPECT,
)
def warnings_as_errors(program: Program) -> Iterator[Finding]:
    """v2 warns when logging, sampling or roots are used, and a suite that makes warnings errors then fails."""
    for project in (each for each in program.projects if each.origin is not Origin.BOTH):
        files = (each.file for each in project.manifests if each.file.path.name in CONFIGURATIONS)
        for file in (each for each in files if CATEGORY not in each.text):
            for setting in SETTING.finditer(file.text):
                pattern = IN_FILTERS if setting[1] == "filterwarnings" else IN_OPTIONS
                found = pattern.search(file.text, *setting.span())
                if found and deprecated_calls(program):
                    place = Span(file, *found.span())
                    message = (
                        "The project uses a part of the protocol for which v2 warns, and this makes that an error."
                    )
                    edit = ReplaceText(
                        place, place.text + _addition(place, in_list="= [" in setting[0].replace("=[", "= ["))
                    )
                    yield Finding(place, message, f"Add the filter `{FILTER}`.", [edit])


def _addition(error: Span, in_list: bool) -> str:
    file, start, end = error
    quote = file.text[end : end + 1] if in_list else ""
    text = f"-W{FILTER}" if error.text.startswith("-W") else FILTER
    if quote in ("'", '"'):
        alone = file.line_at(start).strip(" \t,") == f"{quote}{error.text}{quote}"
        return f"{quote},{file.newline + file.indent_at(start) if alone else ' '}{quote}{text}"
    if error.text.startswith("-W"):
        return f" {text}"
    return ("\\n" if file.text[end : end + 1] == '"' else file.newline + (file.indent_at(start) or "    ")) + text
