"""The edits of one Python file, with nothing left to ask of the project. Another process can carry them out."""

from __future__ import annotations

import ast
import io
import pickle
from pathlib import Path
from typing import Any, NamedTuple

from mcp_migrate.edits import NodeEdit
from mcp_migrate.model.module import Module
from mcp_migrate.rewrite.style import Style
from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import SourceFile

PLACEHOLDER = regex(r"\bcopied_\d+_\b")


class Job(NamedTuple):
    module: Module
    style: Style
    edits: list[NodeEdit]
    import_edits: list[NodeEdit]
    text_edits: list[tuple[int, int, str]]
    """Of comments and the inside of strings: start, end and new text."""
    copies: dict[str, ast.AST]
    """By the name that holds their place in the code of the edits."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Parsing the text again is quicker than sending its tree, so a node goes as its number in that tree."""
        data = io.BytesIO()
        _NodePickler(data, self.module).dump(self[1:])
        return _unpickled, (self.module.path, self.module.file.text, data.getvalue())


class _NodePickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, module: Module) -> None:
        super().__init__(file)
        self._module = module
        self._numbers: dict[type, dict[ast.AST, int]] = {}

    def persistent_id(self, value: object) -> tuple[type, int] | None:
        if not isinstance(value, ast.AST):
            return None
        kind = type(value)
        if kind not in self._numbers:
            self._numbers[kind] = {node: number for number, node in enumerate(self._module.nodes(kind))}
        return kind, self._numbers[kind][value]


class _NodeUnpickler(pickle.Unpickler):
    def __init__(self, data: bytes, module: Module) -> None:
        super().__init__(io.BytesIO(data))
        self._module = module
        self._nodes: dict[type, list[ast.AST]] = {}

    def persistent_load(self, address: tuple[type[ast.AST], int]) -> ast.AST:
        kind, number = address
        if kind not in self._nodes:
            self._nodes[kind] = self._module.nodes(kind)
        return self._nodes[kind][number]


def _unpickled(path: Path, text: str, data: bytes) -> Job:
    module = Module(SourceFile(path, text), path.parent)
    return Job(module, *_NodeUnpickler(data, module).load())
