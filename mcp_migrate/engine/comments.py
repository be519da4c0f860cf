"""Finding the comments that are addressed to us."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mcp_migrate.model.remembering import remembered
from mcp_migrate.text.source import SourceFile
from mcp_migrate.text.tokens import COMMENT, STRING
from mcp_migrate.workspace.program import Program

MARK = "mcp-migrate:"


def directives(file: SourceFile, pattern: str) -> Iterator[re.Match[str]]:
    """The matches of the pattern, less those inside a Python string, though a PEP 723 block is all comment."""
    if MARK not in file.text:
        return
    if file.path.suffix not in (".py", ".pyw"):
        yield from re.finditer(pattern, file.text)
        return
    for token in re.finditer(f"{COMMENT}|{STRING}", file.text):
        if token[0].startswith("#"):
            yield from re.compile(pattern).finditer(file.text, *token.span())


def stands_alone(file: SourceFile, offset: int) -> bool:
    return not file.text[file.line_start(offset) : offset].strip("\ufeff \t\f")


def commented_files(program: Program) -> list[SourceFile]:
    """The modules and manifests that may hold such a comment."""
    files = [module.file for module in program.modules]
    files += [manifest.file for project in program.projects for manifest in project.manifests]
    return [file for file in files if is_commented(program, file)]


@remembered
def is_commented(program: Program, file: SourceFile) -> bool:
    return MARK in file.text
