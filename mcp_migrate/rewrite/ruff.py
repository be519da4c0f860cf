"""Running ruff on texts that are not on disk yet, under the settings of the places where they will be."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from ruff.__main__ import find_ruff_bin  # type: ignore[import-untyped]

from mcp_migrate.text.search import TextSearch
from mcp_migrate.workspace.projects import Project

SETTINGS_FILES = (".ruff.toml", "ruff.toml", "pyproject.toml")
SORT_IMPORTS = ("check", "--select=I001,I002", "--fixable=I001,I002", "--fix-only")
FORMAT = ("format",)
Texts = dict[Path, str]
_program = cache(find_ruff_bin)


class Ruff:
    """One process serves many files only if they are files, so they are written to a shadow of the project."""

    def __init__(self, shadow: Path, root: Path) -> None:
        self._shadow, self.root = shadow, root
        self._folders: set[Path] = set()
        self._written: Texts = {}

    def run(self, arguments: Iterable[str], texts: Texts) -> Texts:
        """What that command makes of each text. Nothing, if ruff cannot use the project's settings."""
        if not texts:
            return {}
        for path, text in texts.items():
            if self._written.pop(path, None) != text:
                self.write(path, text)
        names = self._shadow / "files.txt"
        names.write_bytes(b"\n".join(os.fsencode(self._in_shadow(path)) for path in texts))
        command = [_program(), *arguments, "--no-cache", "--quiet", f"@{names}"]
        done = subprocess.run(command, cwd=self._in_shadow(self.root), stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            return {}
        made = {path: self._in_shadow(path).read_bytes().decode(errors="surrogateescape") for path in texts}
        self._written |= made
        return made

    def write(self, path: Path, text: str) -> None:
        self._place_for(path).write_bytes(text.encode(errors="surrogateescape"))

    def add_modules(self, paths: Iterable[Path]) -> None:
        """Empty files, by which ruff tells the project's own imports from others."""
        for path in paths:
            self._place_for(path).touch()

    def add_settings(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if os.path.isfile(path):
                with suppress(OSError):
                    shutil.copyfile(path, self._place_for(path))

    def _in_shadow(self, path: Path) -> Path:
        return self._shadow / path.relative_to(path.anchor)

    def _place_for(self, path: Path) -> Path:
        place = self._in_shadow(path)
        if path.parent not in self._folders:
            self._folders.add(path.parent)
            place.parent.mkdir(parents=True, exist_ok=True)
        return place


@contextmanager
def ruff_for(project: Project, changed: Texts) -> Iterator[Ruff]:
    folders = {folder for path in changed for folder in path.parents}
    settings = [folder / name for folder in folders for name in SETTINGS_FILES]
    settings += [path for path in project.paths if path.suffix == ".toml" and "ruff" in path.name]
    with tempfile.TemporaryDirectory(prefix="mcp-migrate-") as shadow:
        ruff = Ruff(Path(shadow), project.root)
        ruff.add_settings(settings)
        ruff.add_modules(_within_sight(project, folders, changed.values()))
        if project.line_length and _uses_only_black(project):
            ruff.write(project.root / "ruff.toml", f"line-length = {project.line_length}")
        yield ruff


def _within_sight(project: Project, folders: set[Path], texts: Iterable[str]) -> list[Path]:
    """The modules that the texts may import, and the packages around the texts. Of an imported folder, one file will do."""
    imported = {word for text in texts for word in TextSearch(text).imported_words}
    found = {}
    for path in project.python_paths:
        is_wanted_package = path.stem == "__init__" and (path.parent.name in imported or path.parent in folders)
        if path.stem in imported or is_wanted_package:
            found[path] = path
        elif not imported.isdisjoint(path.parts[len(project.root.parts) : -1]):
            found.setdefault(path.parent, path)
    return list(found.values())


def _uses_only_black(project: Project) -> bool:
    """ruff lays code out as black does, but does not read its settings."""
    texts = "".join(manifest.file.text for manifest in project.manifests if manifest.file.path.name == "pyproject.toml")
    has_ruff_file = any(path.name.endswith("ruff.toml") for path in project.paths)
    return "[tool.black" in texts and "[tool.ruff" not in texts and not has_ruff_file
