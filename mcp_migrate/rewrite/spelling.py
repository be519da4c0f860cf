"""How a module imports the other modules of its project."""

from __future__ import annotations

import os
from pathlib import Path

from mcp_migrate.model.imports import stem_of
from mcp_migrate.model.model import Model
from mcp_migrate.model.module import Module
from mcp_migrate.model.written_imports import OwnImport, project_imports
from mcp_migrate.text.source import SourceFile


def is_script(module: Module) -> bool:
    return "__main__" in module.strings and module.path.name != "__main__.py"


def spelling(model: Model, user: Module, target: Path) -> str:
    """How `user` spells an import of `target`: the way it spells its other imports."""
    stem = Path(stem_of(target))
    written = project_imports(model, user)
    for each in written:
        if each.stem == str(stem):
            return each.dotted
    for each in written:
        if absolute := _like(each, stem):
            return absolute
    home = stem if target.name == "__init__.py" else stem.parent
    common = Path(os.path.commonpath([user.path.parent, home]))
    if any(each.dotted.startswith(".") for each in written) or _is_in_package(model, user, common):
        dots = "." * (len(user.path.parent.relative_to(common).parts) + 1)
        return dots + ".".join(stem.relative_to(common).parts)
    package = model.imports.top_package(Module(SourceFile(target, ""), user.root))
    return ".".join(stem.relative_to(package.parent if package else stem.parent).parts)


def _like(example: OwnImport, stem: Path) -> str:
    """The absolute name that starts from the same folder as the example's. Empty if that does not lead there."""
    if example.dotted.startswith("."):
        return ""
    base = Path(example.stem).parents[example.dotted.count(".")]
    if not stem.is_relative_to(base):
        return ""
    parts = stem.relative_to(base).parts
    return ".".join(parts) if len(parts) == 1 or parts[0] == example.dotted.split(".")[0] else ""


def _is_in_package(model: Model, user: Module, folder: Path) -> bool:
    """Whether the module is always imported as part of that package, so that a relative import works."""
    if not model.imports.is_package(str(folder)) or is_script(user):
        return False
    return not user.is_test or model.imports.top_package(user) is not None
