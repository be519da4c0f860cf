"""Names of the SDK in scripts, Dockerfiles, workflows and PyInstaller's specs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from mcp_migrate.api import (
    MAGIC,
    Edit,
    Finding,
    Origin,
    Program,
    Project,
    Rename,
    ReplaceText,
    Severity,
    Span,
    regex,
    rule,
)

from ..sdk.destinations import destination
from ..usage.declared import declarations
from ..usage.plain_files import whole_file
from .texts import text_files

FROM_IMPORT = regex(
    r"\bfrom +(?P<module>mcp(?:\.\w+)*) +import +(?P<names>\w+(?: +as +\w+)?(?: *, *\w+(?: +as +\w+)?)*)"
)
DOTTED = regex(r"(?<![\w./$-])mcp\.server\.fastmcp(?:\.\w+)*(?![\w/-])")
BUNDLED = regex(
    r"""(?:(?:copy_metadata|collect_\w+)\(\s*["']|--(?:recursive-)?(?:copy-metadata|collect-\w+)[ =]["']?)"""
    r"(?P<package>httpx(?:[-_]sse)?|httpcore|pydantic[-_]settings)\b(?![-.])"
)
"""PyInstaller's ways to ask for a package that only v1 brought along."""
BUNDLING_OPTION = regex(r"--(?:hidden-?import|collect-\w+|include-\w+)=(?P<module>mcp\.server\.fastmcp[\w.]*)")
OPEN_IMPORT = regex(r"\bfrom +(?P<module>mcp(?:\.\w+)*) +import *\((?P<names>[\w\s,]+)\)")
LAUNCHERS = ("package.json", ".js", ".cjs", ".mjs", "tox.ini", "pyproject.toml")
"""Of these, only the lines that run `python -c` are read."""
ONE_LINE_PROGRAM_TEXT = r"""["'\s]-c["'\s].*"""
ONE_LINE_PROGRAM = regex(ONE_LINE_PROGRAM_TEXT)
COMMAND_IN_CODE = regex(rf"{MAGIC}.*|{ONE_LINE_PROGRAM_TEXT}")
NOT_MIGRATED = (".pyi", ".j2", ".jinja", ".jinja2", ".mako", ".tmpl", ".tpl", ".template", ".py.in", ".py-tpl")


@rule(
    "named-in-build-file",
    before='python -c "from mcp.server.fastmcp import FastMCP"',
    after='python -c "from mcp.server.mcpserver import MCPServer"',
)
def named_in_build_file(program: Program) -> Iterator[Finding]:
    """A script that tries the SDK with `python -c`, or a PyInstaller list of hidden imports, names what v2 lacks.

    The launcher then gives up at every start, or the build fails. So does a spec that bundles a package which
    only v1 brought along.
    """
    yield from _in_build_scripts(program)
    for project in program.projects:
        if project.origin is Origin.BOTH:
            continue
        for whole in (*_scripts(project), *text_files(project, ".spec")):
            if "mcpserver" not in whole.text or project.came_from_v1:
                yield from _old_names(whole)
            yield from _lost_packages(project, whole)
        for whole in text_files(project, *LAUNCHERS):
            if "mcpserver" not in whole.text or project.came_from_v1:
                for line in ONE_LINE_PROGRAM.finditer(whole.text):
                    yield from _old_names(_within(whole, *line.span()))


@rule(
    "named-in-template",
    before="# server.py.j2\nfrom mcp.server.fastmcp import FastMCP",
    after="from mcp.server.mcpserver import MCPServer",
    severity=Severity.WARNING,
)
def named_in_template(program: Program) -> Iterator[Finding]:
    """A template that generates Python, or a stub file, imports what v2 lacks. Neither is migrated.

    The first such import of each file is named.
    """
    for project in program.projects:
        for whole in text_files(project, *NOT_MIGRATED):
            if "mcpserver" in whole.text:
                continue
            for finding in islice(_old_names(whole), 1):
                yield Finding(finding.at, finding.message, "Port this file by hand.")


def _in_build_scripts(program: Program) -> Iterator[Finding]:
    """Options of PyInstaller or Nuitka in Python code. A module's name on its own is found like any dotted string."""
    for module in program.mentioning("fastmcp"):
        if not BUNDLING_OPTION.search(module.file.text) or program.project_of(module.tree).origin is Origin.BOTH:
            continue
        for value, texts in module.strings.items():
            option = BUNDLING_OPTION.fullmatch(value)
            to = destination(option["module"]) if option else None
            if option and to and to.path:
                old = option["module"]
                for text in texts:
                    edit = Rename(text, old, to.path)
                    yield Finding(text, f"`{old}` does not exist on v2.", f"Write `{to.path}`.", [edit])


def _scripts(project: Project) -> Iterator[Span]:
    """One that names only a module of the SDK, and not its package, is not among the manifests."""
    code = {module.path for module in project.modules}
    for file in (found.file for found in project.manifests if found.runs_commands):
        if file.path in code:  # Its Python is left to the other rules.
            yield from (Span(file, *line.span()) for line in COMMAND_IN_CODE.finditer(file.text))
        else:
            yield Span(file, 0, len(file.text))
    read = {found.file.path for found in project.manifests}
    for path in project.manifest_kinds:
        if path not in read and path.suffix != ".py" and (whole := whole_file(project, path, "mcp.server.fastmcp")):
            yield whole


def _code_lines(whole: Span) -> Iterator[Span]:
    for line in re.finditer(r"(?m)^(?![ \t]*(?:#|::|(?i:rem) |echo ))[^\r\n]+", whole.text):
        yield _within(whole, *line.span())


def _within(line: Span, start: int, end: int) -> Span:
    return Span(line.file, line.start + start, line.start + end)


def _old_names(whole: Span) -> Iterator[Finding]:
    if "mcp." not in whole.text and "from mcp" not in whole.text:
        return
    for statement in OPEN_IMPORT.finditer(whole.text):
        yield from _import_findings(whole, statement)
    for line in _code_lines(whole):
        if re.search(r"\bimport *\(", line.text):
            continue
        imports = list(FROM_IMPORT.finditer(line.text))
        for statement in imports:
            yield from _import_findings(line, statement)
        if imports:
            continue
        for name in DOTTED.finditer(line.text):
            place, to = _within(line, *name.span()), destination(name[0])
            if to and to.path:
                is_used_further = re.search(r"(?<!\.fastmcp)\.FastMCP\b|import \*", whole.text)
                edits = [] if is_used_further else [ReplaceText(place, to.path)]
                yield Finding(place, f"`{name[0]}` does not exist on v2.", f"Write `{to.path}`.", edits)
            elif to:
                yield Finding(place, f"`{name[0]}` does not exist on v2.", "Name its successor.")


def _import_findings(line: Span, statement: re.Match[str]) -> Iterator[Finding]:
    items = filter(str.strip, statement["names"].split(","))
    paths = [f"{statement['module']}.{item.split()[0]}" for item in items]
    broken = [(path, to) for path in paths if (to := destination(path))]
    if not broken:
        return
    path, to = broken[0]
    advice = f"Write `{to.path}`." if to.path else to.advice or "Import its successor."
    place = _within(line, *statement.span())
    yield Finding(place, f"`{path}` does not exist on v2.", advice, _new_import(line, statement, paths))


def _new_import(line: Span, statement: re.Match[str], paths: list[str]) -> list[Edit]:
    """Only for a one-line program that does nothing with the names. Any other needs all the rules."""
    rest = line.text[statement.end() :]
    moved = [to.path if (to := destination(path)) else path for path in paths]
    modules = {path.rpartition(".")[0] for path in moved}
    if not re.search(r"""["'\s]-\w*c\b""", line.text[: statement.start()]) or len(modules) > 1 or "" in moved:
        return []
    if OPEN_IMPORT.fullmatch(statement[0]):
        return []
    if " as " in statement["names"] or any(re.search(rf"\b{path.rpartition('.')[2]}\b", rest) for path in paths):
        return []
    if not re.search("[\"']", rest):
        return []
    names = ", ".join(path.rpartition(".")[2] for path in moved)
    return [ReplaceText(_within(line, *statement.span()), f"from {modules.pop()} import {names}")]


def _lost_packages(project: Project, whole: Span) -> Iterator[Finding]:
    if not declarations(project) or not BUNDLED.search(whole.text):
        return
    for line in _code_lines(whole):
        for asked in BUNDLED.finditer(line.text):
            package = asked["package"].replace("_", "-")
            if not declarations(project, package):
                yield Finding(
                    _within(line, *asked.span("package")),
                    f"v2 no longer brings `{package}`, which this bundles.",
                    "Take it out, or declare it. The SDK now uses `httpx2` and `httpcore2`.",
                    severity=None if project.came_from_v1 else Severity.WARNING,
                )
