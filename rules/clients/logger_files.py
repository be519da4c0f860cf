"""The entries for httpx's loggers in the files that `dictConfig` and `fileConfig` are given."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mcp_migrate.api import Edit, Project, ReplaceText, Span, regex

from ..usage.plain_files import whole_file

SETTINGS_FILE = regex(r"(?i).*(log|conf|setting).*\.(json|toml|ini|cfg|conf)|.*\.ya?ml")
NAME = r"(?P<name>httpx|httpcore)"
IN_YAML = regex(rf"(?m)^(?P<indent>[ \t]+){NAME}:[^\r\n]*(?:\r?\n(?P=indent)[ \t][^\r\n]*)*")
IN_JSON = regex(rf'\s*"{NAME}"\s*:\s*\{{[^{{}}]*\}}')
IN_TOML_OR_INI = regex(rf"(?m)(?:loggers\.|^qualname *[=:] *){NAME}\b(?!\.)")


def logger_entries(project: Project) -> Iterator[tuple[Span, list[Edit]]]:
    """The name in each that has no twin, with the edits that add one."""
    for path in project.paths:
        whole = whole_file(project, path, "loggers") if SETTINGS_FILE.fullmatch(path.name) else None
        if not whole:
            continue
        pattern = {".json": IN_JSON, ".yml": IN_YAML, ".yaml": IN_YAML}.get(path.suffix, IN_TOML_OR_INI)
        for entry in pattern.finditer(whole.text):
            is_logger = pattern is IN_TOML_OR_INI or "level" in entry[0]
            if is_logger and f"{entry['name']}2" not in whole.text:
                yield Span(whole.file, *entry.span("name")), _adding_twin(whole, entry, pattern)


def _adding_twin(whole: Span, entry: re.Match[str], pattern: re.Pattern[str]) -> list[Edit]:
    """A YAML anchor cannot be repeated."""
    if pattern is IN_TOML_OR_INI or "&" in entry[0]:
        return []
    twin = entry[0].replace(entry["name"], f"{entry['name']}2", 1)
    line_break = "\r\n" if "\r\n" in whole.text else "\n"
    separator = "," if pattern is IN_JSON else line_break
    return [ReplaceText(Span(whole.file, entry.end(), entry.end()), separator + twin)]
