"""The record that a project stays on v1."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from mcp_migrate.api import (
    TABLE,
    Edit,
    Finding,
    Major,
    Program,
    ReplaceText,
    Severity,
    Span,
    TomlManifest,
    configured_target,
    rule,
)


@rule(
    "recorded-target",
    before="# mcp-migrate pin",
    after=f'[tool.{TABLE}]\ntarget = "v1"',
    severity=Severity.NOTE,
    guards_v1=True,
    on_both="own",
)
def recorded_target(program: Program) -> Iterator[Finding]:
    """`pin` records `target = "v1"` in pyproject.toml, and `fix --target v2` takes it out.

    `fix --target both` records its target in the same way.
    """
    for project in program.projects:
        if not project.settings.target:
            continue
        path = project.root / "pyproject.toml"
        manifest = next((found for found in project.manifests if found.file.path == path), None)
        if not isinstance(manifest, TomlManifest):
            continue
        above = configured_target(project.root, inherited=True) or Major.V2
        own = manifest.toml.get("tool", TABLE, "target")
        if (own or above) != project.target:
            value = project.target.value if project.target is not Major.V2 or above is not Major.V2 else None
            message = f"The configuration does not say that the target is {project.target.value}."
            edits = list(map(_with_blank_line, manifest.toml.changed(partial(_record, value))))
            yield Finding(Span(manifest.file, 0, 0), message, f"Record it in `[tool.{TABLE}]`.", edits)


def _with_blank_line(edit: Edit) -> Edit:
    """A table that is taken from the end of the file takes the blank line above it along.

    One that is put before another table gets a blank line below it.
    """
    if not isinstance(edit, ReplaceText):
        return edit
    file, start, end = edit.span
    if edit.text:
        is_crowded = file.text.startswith("[", end) and not edit.text.endswith(file.newline * 2)
        return ReplaceText(edit.span, edit.text + file.newline) if is_crowded else edit
    if end < len(file.text) or not file.text[:start].endswith(file.newline * 2):
        return edit
    return ReplaceText(Span(file, start - len(file.newline), end), "")


def _record(value: str | None, document: Any) -> None:
    import tomlkit

    tools = document.setdefault("tool", tomlkit.table(is_super_table=True))
    table = tools.setdefault(TABLE, tomlkit.table())
    if value:
        table["target"] = value
    elif len(table) > 1 or "#" in table.as_string():
        del table["target"]
    else:
        del tools[TABLE]
