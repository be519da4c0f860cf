"""The files of a run, read once, with pending changes laid over them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from mcp_migrate.model.imports import ImportResolver
from mcp_migrate.model.module import Module
from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import BadInput, SourceFile, read_bytes
from mcp_migrate.workspace import manifests

PYTHON_SUFFIXES = (".py", ".pyw")
NOTEBOOK_SUFFIX = ".ipynb"
MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")
SCRIPT_SUFFIXES = ("", ".cgi", ".fcgi", ".wsgi", ".tac")
PYTHON_SHEBANG = regex(rb"#![^\n]*\b(python|pypy|uv run|uvx|pipx run)")


class Tree:
    def __init__(self, roots: dict[Path, Path], library: str, advisory: bool = False) -> None:
        self.library = library
        self.roots = roots
        """The root of the project that each file belongs to."""
        self.named: set[Path] = set()
        """The paths on the command line."""
        self.read_only: dict[Path, str] = {}
        """Code that a project reaches but that is not ours to write, each with the reason."""
        self.advisory = advisory
        """True for code that nothing runs, such as a block in Markdown: its findings are at most warnings."""
        self._word = re.compile(rb"%s(?<![a-z_./@-]%s)(?![\w./-])" % (library.encode(), library.encode()))
        self._name = re.compile(rb"%s(?<![a-z]%s)(?![a-z])" % (library.encode(), library.encode()))
        self._import = re.compile(rb" %s(?:(?<=from %s)|(?<=import %s))\b" % ((library.encode(),) * 3))
        self.failures: dict[Path, BadInput] = {}
        self.discards: list[Callable[[], None]] = []
        """They break cycles, after which reference counts free a project twice as fast as the collector would."""
        self.manifests: dict[Path, manifests.Manifest | None] = {}
        """Those that have been read, and not changed since."""
        self._data: dict[Path, bytes] = {}
        self._modules: dict[Path, Module | None] = {}
        self._is_script: dict[Path, bool] = {}
        self._notebook_of: dict[Path, Path] = {}

    def saved_path(self, path: Path) -> Path:
        """The file on disk. For a file that a notebook writes, that is the notebook."""
        return self._notebook_of.get(path, path)

    def read(self, path: Path) -> bytes:
        path = self.saved_path(path)
        if path not in self._data:
            self._data[path] = read_bytes(path)
        return self._data[path]

    def text(self, path: Path) -> str:
        """Good enough to search in. Empty if the file cannot be read, which is said when its project is analysed."""
        try:
            return self.read(path).decode("utf-8-sig", "replace")
        except BadInput:
            return ""

    def is_python(self, path: Path) -> bool:
        if path.name.endswith(PYTHON_SUFFIXES):
            return True
        if path not in self._is_script:
            self._is_script[path] = self._holds_script(path)
        return self._is_script[path]

    def _holds_script(self, path: Path) -> bool:
        """By its shebang or, where it has none, by an import of the library that starts a line."""
        may_lack_shebang = path.suffix in SCRIPT_SUFFIXES or path in self.named
        if not (may_lack_shebang or os.access(path, os.X_OK)):
            return False
        if path.name.endswith((NOTEBOOK_SUFFIX, *MARKDOWN_SUFFIXES)):
            return False
        try:
            with path.open("rb") as file:
                start = file.read(8192)
        except OSError:
            return False
        if start.startswith(b"#!"):
            return bool(PYTHON_SHEBANG.match(start))
        is_prose = path.name.isupper() and path not in self.named  # Such as README.
        if not may_lack_shebang or is_prose or manifests.kind_of(path):
            return False
        return bool(re.search(rb"(?m)^(from|import) +%s\b" % self.library.encode(), start))

    def mentions_library(self, path: Path) -> bool:
        """True also for a file that cannot be read, since nobody can say."""
        try:
            data = self.read(path)
        except BadInput as failure:
            self.failures[path] = failure
            return True
        if self.is_python(path):
            return bool(self._name.search(data))
        if path.name.endswith(MARKDOWN_SUFFIXES):
            return bool(self._import.search(data))
        # UTF-16 has a zero in each ASCII character.
        return bool(self._word.search(data.replace(b"\0", b"").lower()) or self._import.search(data))

    def module(self, path: Path) -> Module | None:
        if path not in self._modules:
            try:
                self._modules[path] = module = Module(self._code(path), self.roots[path])
                self.discards.append(module.discard)
            except BadInput as failure:
                self._modules[path], self.failures[path] = None, failure
        return self._modules[path]

    def _code(self, path: Path) -> SourceFile:
        if path.suffix != NOTEBOOK_SUFFIX:
            return SourceFile.python(path, self.read(path))
        from mcp_migrate.workspace.notebook import Notebook

        return Notebook(path, self.read(path), self.library, self._part_of(path))

    def written_by(self, notebook: Path) -> list[Path]:
        """A path for each Python file that the notebook's cells write. It lies below the notebook's, so is never real."""
        from mcp_migrate.workspace.notebook import Notebook

        module = self.module(notebook)
        if not module or not isinstance(module.file, Notebook):
            return []
        paths = [notebook / str(part) / notebook.name for part in module.file.written_parts]
        for path in paths:
            self._notebook_of[path] = notebook
            self.roots[path] = self.roots[notebook]
        return paths

    def _part_of(self, path: Path) -> int:
        return int(path.parent.name) if path in self._notebook_of else 0

    @cached_property
    def imports(self) -> ImportResolver:
        return ImportResolver(
            (path for path in self.roots if path.name.endswith(PYTHON_SUFFIXES)), self.module, [self.library]
        )

    def change(self, path: Path, data: bytes, root: Path) -> None:
        """Make later reads see `data`. Nothing is written."""
        saved = self.saved_path(path)
        if saved in self.read_only:
            raise BadInput(saved, self.read_only[saved])
        if path not in self.roots:
            self.roots[path] = root
            self.imports.add(path)
        siblings = [other for other, notebook in self._notebook_of.items() if notebook == saved]
        if siblings:
            from mcp_migrate.workspace.notebook import with_part

            data = with_part(saved, self.read(saved), data, self._part_of(path))
        self._data[saved] = data
        self.manifests.pop(saved, None)
        for stale in (saved, *siblings):
            self._modules.pop(stale, None)

    def read_as(self, path: Path, code: str) -> None:
        """Let the analysis see this code in place of the file's."""
        self._modules[path] = module = Module(SourceFile(path, code), self.roots[path])
        self.discards.append(module.discard)

    def delete(self, path: Path) -> None:
        """Make later readers miss the file. Nothing is removed from disk."""
        del self.roots[path]
        vars(self).pop("imports", None)

    def verify(self, path: Path) -> None:
        """Raise BadInput unless the file, as it now stands here, can be parsed."""
        from mcp_migrate.workspace.manifests import reading

        reading.read(self, path)
        if not (self.is_python(path) or path.suffix == NOTEBOOK_SUFFIX):
            return
        module = self.module(path)
        if not module:
            raise self.failures[path]
        if module.tree and module.failure:
            raise module.failure

    def release(self, paths: Iterable[Path]) -> None:
        """Free the memory of a project that is done, and drop its pending changes."""
        while self.discards:
            self.discards.pop()()
        self._modules.clear()
        self.manifests.clear()
        for path in paths:
            self._data.pop(path, None)
