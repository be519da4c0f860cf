"""pyproject.toml."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import tomlkit
from packaging.requirements import Requirement
from tomlkit.exceptions import TOMLKitError

from mcp_migrate.manifests.base import Declaration, Manifest
from mcp_migrate.rewrite.edits import ReplaceText
from mcp_migrate.source import BadInput, SourceFile, Span


class Pyproject(Manifest):
    def __init__(self, path: Path, data: bytes) -> None:
        self.file = SourceFile.decode(path, data, "utf-8")
        try:
            self.document: Any = tomlkit.parse(self.file.text)
        except TOMLKitError as error:
            raise BadInput(path, f"invalid TOML: {error}", getattr(error, "line", None)) from error
        tools, project = self.document.get("tool", {}), self.document.get("project", {})
        self.line_length = tools.get("ruff", {}).get("line-length") or tools.get("black", {}).get("line-length")
        self.builds = "build-system" in self.document
        lists = [("project", "dependencies")] * ("dependencies" in project)
        keys = [
            *lists,
            *(("project", "optional-dependencies", name) for name in project.get("optional-dependencies", ())),
        ]
        self.declarations = [
            Declaration(self, Requirement(text), (*key, i)) for key in keys for i, text in enumerate(self._at(key))
        ]

    @staticmethod
    def handles(path: Path) -> bool:
        return path.name == "pyproject.toml"

    def _at(self, key: tuple[str | int, ...]) -> Any:
        found = self.document
        for part in key:
            found = found[part]
        return found

    def has_member(self, folder: Path) -> bool:
        patterns = self._at(("tool", "uv", "workspace")).get("members", ())
        return any(folder in self.file.path.parent.glob(each) for each in patterns)

    def span_of(self, declaration: Declaration) -> Span:
        holder, index = self._at(declaration.key[:-1]), declaration.key[-1]
        original, holder[index] = holder[index], "\u2603"
        start = self.document.as_string().index("\u2603")
        holder[index] = original
        return Span(self.file, start, start + len(original.as_string()) - 2)

    def add(self, requirement: str, beside: Declaration) -> ReplaceText:
        file, start, end = beside.span
        quoted = f"{file.text[end]}{requirement}{file.text[end]}"
        if file.text[file.line_start(start) : start - 1].strip():
            return ReplaceText(Span(file, start - 1, start - 1), f"{quoted}, ")
        at = file.line_start(start)
        return ReplaceText(Span(file, at, at), f"{file.indent_at(start)}{quoted},{file.newline}")
