"""Reading `[tool.mcp-migrate]`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from mcp_migrate.text.source import BadInput, SourceFile
from mcp_migrate.text.spelling import did_you_mean
from mcp_migrate.workspace.discovery import repository_root
from mcp_migrate.workspace.manifests import decode
from mcp_migrate.workspace.manifests.toml import Toml
from mcp_migrate.workspace.settings import Major

TABLE = "mcp-migrate"
MISSPELT_TABLES = ("mcp_migrate", "mcp-sdk-migrate")
KEYS = ("select", "ignore", "exclude", "per-file-ignores", "unsafe-fixes", "target")


class Config(NamedTuple):
    file: SourceFile
    select: list[str]
    ignore: list[str]
    exclude: list[str]
    per_file_ignores: dict[str, list[str]]
    unsafe_fixes: bool | None
    target: Major | None

    @property
    def path(self) -> Path:
        """Its file patterns are relative to this file's folder."""
        return self.file.path

    @property
    def rule_patterns(self) -> list[str]:
        per_file = [pattern for patterns in self.per_file_ignores.values() for pattern in patterns]
        return [*self.select, *self.ignore, *per_file]


def configs_for(root: Path) -> Iterator[Config]:
    """Those of the project and of the folders around it in its repository, nearest first."""
    limit = repository_root(root)
    for folder in (root, *root.parents):
        path = folder / "pyproject.toml"
        try:
            data = path.read_bytes() if path.is_file() else b""
        except OSError:  # The project's own is named when its requirements are read.
            data = b""
        if any(name.encode() in data for name in (TABLE, *MISSPELT_TABLES)):
            yield _parsed(path, data)
        if folder == limit:
            return


def configured_target(root: Path, inherited: bool = False) -> Major | None:
    """With `inherited`, what holds if the project's own file says nothing."""
    for config in configs_for(root):
        if config.target and not (inherited and config.path.parent == root):
            return config.target
    return None


@cache
def _parsed(path: Path, data: bytes) -> Config:
    file = decode(path, data)
    tools = Toml(file).get("tool")
    return _Reader(file).config(tools if isinstance(tools, dict) else {})


class _Reader:
    def __init__(self, file: SourceFile) -> None:
        self.file = file

    def config(self, tools: dict[str, Any]) -> Config:
        for name in tools.keys() & MISSPELT_TABLES:
            raise refusal(self.file, f"tool.{name}", f"There is no table `tool.{name}`. Did you mean `tool.{TABLE}`?")
        table = self.table(TABLE, tools)
        for key in sorted(table.keys() - KEYS):
            hint = did_you_mean(key, KEYS) or f"The keys are {', '.join(KEYS)}."
            raise refusal(self.file, key, f"There is no key `{key}`. {hint}")
        if not isinstance(table.get("unsafe-fixes", False), bool):
            raise refusal(self.file, "unsafe-fixes", "`unsafe-fixes` must be true or false.")
        if table.get("target", "v2") not in [major.value for major in Major]:
            raise refusal(self.file, "target", '`target` must be "v1", "v2" or "both".')
        per_file = self.table("per-file-ignores", table)
        return Config(
            self.file,
            select=self.strings("select", table),
            ignore=self.strings("ignore", table),
            exclude=self.strings("exclude", table),
            per_file_ignores={pattern: self.strings(pattern, per_file) for pattern in per_file},
            unsafe_fixes=table.get("unsafe-fixes"),
            target=Major(table["target"]) if "target" in table else None,
        )

    def table(self, key: str, holder: dict[str, Any]) -> dict[str, Any]:
        found = holder.get(key, {})
        if not isinstance(found, dict):
            raise refusal(self.file, key, f"`{key}` must be a table.")
        return found

    def strings(self, key: str, holder: dict[str, Any]) -> list[str]:
        found = holder.get(key, [])
        if not isinstance(found, list) or not all(isinstance(item, str) for item in found):
            raise refusal(self.file, key, f"`{key}` must be a list of strings.")
        return found


def refusal(file: SourceFile, word: str, complaint: str) -> BadInput:
    """Placed at the word's first mention from the table on, since the parser keeps no positions."""
    start = max(file.text.find(f"tool.{TABLE}"), 0)
    mention = re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])").search(file.text, start)
    line, _ = file.position(mention.start() if mention else start)
    return BadInput(file.path, f"in [tool.{TABLE}]: {complaint}", line)
