"""The command that starts a side's server."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path

from mcp_migrate.model.imports import stem_of
from mcp_migrate.verify.options import CannotVerify
from mcp_migrate.verify.sides import Side

RUNNERS = ("uv", "poetry", "pdm", "pipenv", "hatch")
ENTRY_POINT = re.compile(r"""([\w.-]+)["']?\s*=\s*["']?([\w.]+):[\w.]+""")
"""Reads alike in pyproject.toml, setup.cfg and setup.py."""


def given_command(words: list[str], side: Side, top: Path) -> list[str]:
    """The user's command, made to run the side's copy in the side's environment. `top` is what was copied."""
    if words[0] in RUNNERS and words[1:2] == ["run"] and words[2:]:
        if words[2].startswith("-"):
            raise CannotVerify(
                f"`{words[0]} run` would choose its own environment. Give only what it runs, as in `-- python server.py`."
            )
        words = words[2:]
    if words[0].endswith(".py"):
        words = ["python", *words]
    if re.fullmatch(r"python[\d.]*(\.exe)?", Path(words[0]).name):
        words = ["python", *words[1:]]
    return [_in_copy(word, side, top) for word in words]


def _in_copy(word: str, side: Side, top: Path) -> str:
    path = Path(os.path.realpath(word))
    if not os.path.exists(word) or not path.is_relative_to(top):
        return word
    if not os.path.isabs(word) and (os.path.exists(side.project.root / word) or not Path(word).suffix):
        return word
    return os.path.relpath(side.tree / path.relative_to(top), side.project.root)


def found_command(side: Side) -> list[str]:
    candidates = _candidates(side)
    if len(candidates) == 1:
        return candidates[0]
    if not candidates:
        raise CannotVerify(
            f"Found no way to start a server in {side.source}. Give the command, as in `mcp-migrate verify -- python server.py`. "
            "For a client or a library, run `mcp-migrate verify --tests`."
        )
    choices = ", ".join(f"`-- {shlex.join(command)}`" for command in candidates)
    raise CannotVerify(f"There are several ways to start a server in {side.source}. Add the one you mean: {choices}.")


def _candidates(side: Side) -> list[list[str]]:
    """Console scripts, else runnable files, else server objects."""
    runnable, objects = side.launch.runnable, side.launch.objects
    if side.target.is_file():
        runnable = [path for path in runnable if path == side.target]
        objects = [(path, variable) for path, variable in objects if path == side.target]
    elif scripts := _scripts(side):
        return scripts
    packaged = [path for path in runnable if path.name == "__main__.py"]
    if _wraps_all(packaged, runnable):
        runnable = packaged
    if runnable:
        return [_running(path, side) for path in runnable]
    return [_serving(path, variable, side) for path, variable in objects]


def _wraps_all(packaged: list[Path], runnable: list[Path]) -> bool:
    return len(packaged) == 1 and all(packaged[0].parent in path.parents for path in runnable)


def _scripts(side: Side) -> list[list[str]]:
    """The project's console scripts that lead to a server. Another one could do anything."""
    files = (side.project.root / name for name in ("pyproject.toml", "setup.cfg", "setup.py"))
    found: dict[str, list[str]] = {}
    for file in filter(Path.is_file, files):
        for entry in ENTRY_POINT.finditer(file.read_text("utf-8", "replace")):
            ending = os.sep + entry[2].replace(".", os.sep)
            if any(stem_of(path).endswith(ending) for path in side.launch.serving):
                found.setdefault(entry[0].partition("=")[2].strip("\"' "), [entry[1]])
    return list(found.values())


def import_root(path: Path, side: Side) -> Path:
    """The folder from which the file is imported under its full name."""
    folder = path.parent
    while (folder / "__init__.py").exists() and folder != side.project.root:
        folder = folder.parent
    return folder


def _module_name(path: Path, side: Side) -> str:
    return ".".join(Path(stem_of(path)).relative_to(import_root(path, side)).parts).removesuffix(".__main__")


def _running(path: Path, side: Side) -> list[str]:
    if import_root(path, side) == path.parent or path.name == "__init__.py":
        return ["python", path.relative_to(side.project.root).as_posix()]
    return ["python", "-m", _module_name(path, side)]


def _serving(path: Path, variable: str, side: Side) -> list[str]:
    """For a server that its file never runs, as `mcp run` would."""
    return ["python", "-c", f"__import__('importlib').import_module({_module_name(path, side)!r}).{variable}.run()"]
