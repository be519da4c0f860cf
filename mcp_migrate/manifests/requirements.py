"""requirements.txt."""

from __future__ import annotations

import re
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from mcp_migrate.manifests.base import Declaration, Manifest
from mcp_migrate.rewrite.edits import ReplaceText
from mcp_migrate.source import SourceFile, Span


class RequirementsFile(Manifest):
    def __init__(self, path: Path, data: bytes) -> None:
        self.file, self.declarations = SourceFile.decode(path, data, "utf-8"), []
        for line in re.finditer(r"(?m)^[\ufeff \t]*(\w[^#\r\n]*?)[ \t]*(?=[#\r\n]|\Z)", self.file.text):
            try:
                self.declarations.append(Declaration(self, Requirement(line[1]), line.span(1)))
            except InvalidRequirement:
                continue

    @staticmethod
    def handles(path: Path) -> bool:
        return path.name.endswith(".txt") and "requirements" in path.name

    def span_of(self, declaration: Declaration) -> Span:
        return Span(self.file, *map(int, declaration.key))

    def add(self, requirement: str, beside: Declaration) -> ReplaceText:
        end = self.file.line_end(beside.span.end)
        return ReplaceText(Span(self.file, end, end), self.file.newline + requirement)
