"""The `FASTMCP_*` variables, which the server read from the environment and from `.env` up to 1.12.2."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress

from mcp_migrate.api import (
    Finding,
    Program,
    Project,
    Severity,
    call_taking,
    is_load,
    keyword,
    last_name,
    module_of,
    parent,
    regex,
)

from ..usage.early_releases import runs_before
from ..usage.http_usage import SETTINGS, http_servings
from ..usage.servers import constructions

IGNORED_SINCE = "1.12.3"
LOGGING = ("log_level", "debug")
NAMES = (*SETTINGS, "mount_path", *LOGGING)
DEPLOYMENT_FILE = regex(r"(?i)^\.env|(docker|container|proc|make|just)file|\.(env|sh|ya?ml|toml|json|service)$")
VARIABLE = regex(rf"(?i)(?<![\w${{])FASTMCP_({'|'.join(NAMES)})\b")
ADVICE = "Read it yourself, and pass it to `run()` or, if it is for logging, to the constructor."


def variables_set_in_code(program: Program) -> Iterator[Finding]:
    for name in SETTINGS:
        for text in filter(_is_set, program.strings(_variable(name))):
            took_effect = runs_before(program, text, IGNORED_SINCE) and not _is_read(program, name)
            severity = None
            if took_effect:
                severity = Severity.WARNING if module_of(text).is_test else Severity.ERROR
            yield Finding(text, f"v2 does not read `{_variable(name)}`.", ADVICE, severity=severity)


def variables_set_in_files(program: Program) -> Iterator[Finding]:
    """Reported at the server, which is what has to change. So no line of a private `.env` is shown or edited."""
    for call in constructions(program):
        if module_of(call).is_test or not runs_before(program, call, IGNORED_SINCE):
            continue
        for name, places in _mentions(program.project_of(call)).items():
            is_overridden = keyword(call, name) or _is_read(program, name)
            if is_overridden or (name not in LOGGING and not http_servings(program)):
                continue
            message = f"v2 does not read `{_variable(name)}`, which is set in {', '.join(places)}."
            yield Finding(call, message, ADVICE, severity=Severity.WARNING if name in LOGGING else Severity.ERROR)


def _mentions(project: Project) -> dict[str, list[str]]:
    """The files and lines that set each setting. Git often ignores `.env`, so those are looked for on the disk."""
    folders = {project.root, *(path.parent for path in project.python_paths)}
    paths = {path for path in project.paths if DEPLOYMENT_FILE.search(path.name)}
    paths.update(folder / ".env" for folder in folders)
    found: dict[str, list[str]] = {}
    for path in sorted(filter(lambda path: path.is_file(), paths)):
        with suppress(OSError):
            for number, line in enumerate(path.read_text(encoding="utf-8", errors="replace").splitlines(), 1):
                for name in VARIABLE.findall(line.partition("#")[0]):
                    found.setdefault(name.lower(), []).append(f"{path.relative_to(project.root).as_posix()}:{number}")
    return found


def _variable(name: str) -> str:
    return f"FASTMCP_{name.upper()}"


def _is_set(text: ast.Constant) -> bool:
    holder, call = parent(text), call_taking(text)
    if isinstance(holder, ast.Subscript):
        return not is_load(holder)
    return bool(call) and last_name(call and call.func) in ("setdefault", "setenv", "putenv")


def _is_read(program: Program, name: str) -> bool:
    """Whether the project reads the variable itself."""
    return any(not _is_set(text) and not module_of(text).is_test for text in program.strings(_variable(name)))
