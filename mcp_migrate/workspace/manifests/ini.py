"""setup.cfg and tox.ini."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mcp_migrate.text.source import BadInput, SourceFile, Span
from mcp_migrate.workspace.manifests.base import Include, Manifest, Place, Role
from mcp_migrate.workspace.manifests.requirements import read_line

SECTION_OR_OPTION = re.compile(
    r"(?m)^\ufeff?\[(?P<section>[^\]\n]+)\]|^(?P<option>[\w.-]+)[ \t]*[=:](?P<value>.*(?:\n(?:[ \t#;].*|\r?$))*)"
)
ENTRY = re.compile(r"(?m)(?:^|\r)[ \t]*(?:[\w{}!,.-]+:[ \t]+)?([^\s;][^\r\n]*)")
"""tox may put factors before it."""


def options(file: SourceFile) -> Iterator[tuple[str, str, Span]]:
    """Section, name and value. configparser judges the file, but keeps no positions."""
    import configparser

    text = re.sub(r"\r(?!\n)", "\n", file.text)
    try:
        configparser.ConfigParser(interpolation=None, strict=False).read_string(text.lstrip("\ufeff"))
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or getattr(error, "errors", [(None,)])[0][0]
        raise BadInput(file.path, "invalid INI: this line is neither a section nor an option", line) from error
    section = ""
    for each in SECTION_OR_OPTION.finditer(text):
        section = each["section"] or section
        if each["option"]:
            yield section, each["option"].replace("-", "_"), Span(file, *each.span("value"))


def read_ini(file: SourceFile) -> Manifest:
    manifest = Manifest(file)
    manifest.builds = file.path.name == "setup.cfg" and "[options" in file.text
    if file.path.name == "tox.ini":
        manifest.include_project(file.path.parent)
    for section, option, value in options(file):
        if not (role := _role(section, option)):
            continue
        if (text := value.text.strip()).startswith("file:"):
            manifest.includes += (Include(file.path.parent / name) for name in re.findall(r"[^\s,]+", text[5:]))
            continue
        for entry in ENTRY.finditer(value.text):
            line = Span(file, value.start + entry.start(1), value.start + entry.end(1))
            read_line(Place(manifest, role, (section, option)), line)
    return manifest


def _role(section: str, option: str) -> Role | None:
    if section == "options.extras_require":
        return Role.OPTIONAL
    if (section, option) == ("options", "install_requires"):
        return Role.REQUIRED
    return Role.DEVELOPMENT if option in ("deps", "tests_require") else None
