"""Models of small programs, in which `probe(x)` marks the expression that a test asks about."""

import textwrap
from pathlib import Path

from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.model.imports import ImportResolver
from mcp_migrate.model.model import Model
from mcp_migrate.model.module import Module
from mcp_migrate.text.source import SourceFile

ROOT = Path("/project").absolute()


def probed(code, **others):
    """The model of `app.py` and the other modules, and the marked expression."""
    modules = {}
    for name, text in {"app": code, **others}.items():
        path = ROOT / f"{name}.py"
        modules[path] = Module(SourceFile(path, textwrap.dedent(text)), ROOT)
    model = Model(list(modules.values()), ImportResolver(modules, modules.get, ["mcp"]), knowledge().library())
    (marker,) = modules[ROOT / "app.py"].names["probe"]
    return model, marker.parent.args[0]
