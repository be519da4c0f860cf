"""Which of ruff's rules a project has switched on."""

from __future__ import annotations

import ast
from pathlib import Path
from typing import Any

import tomli

from mcp_migrate.api import Program, module_of, remembered

ON_BY_DEFAULT = ("ASYNC210", "ASYNC22", "ASYNC230", "ASYNC251")
"""Those of ruff's default rules that concern `async def`."""
IN_PREVIEW = ("RUF029",)


def is_enabled(program: Program, node: ast.AST, code: str) -> bool:
    """The most specific selector decides, as it does in ruff."""
    settings = _settings(program, module_of(node).path.parent)
    if code in IN_PREVIEW and not settings.get("preview"):
        return False
    selected = [*settings.get("select", ON_BY_DEFAULT), *settings.get("extend-select", ())]
    ignored = [*settings.get("ignore", ()), *settings.get("extend-ignore", ())]
    return _best_match(code, selected) > _best_match(code, ignored)


def _best_match(code: str, selectors: list[str]) -> int:
    family = code.rstrip("0123456789")
    lengths = [len(selector) for selector in selectors if code.startswith(selector) and len(selector) >= len(family)]
    return max(lengths, default=0 if "ALL" in selectors else -1)


@remembered
def _settings(program: Program, folder: Path) -> dict[str, Any]:
    """Those of the nearest file that has any."""
    for name in (".ruff.toml", "ruff.toml", "pyproject.toml"):
        if settings := _read(folder / name):
            base = _read(folder / str(settings["extend"])) if "extend" in settings else {}
            return base | settings
    return {} if folder.parent == folder else _settings(program, folder.parent)


def _read(path: Path) -> dict[str, Any]:
    try:
        settings = tomli.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}
    if path.name == "pyproject.toml":
        settings = settings.get("tool", {}).get("ruff", {})
    return {**settings, **settings.get("lint", {})}
