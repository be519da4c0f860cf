"""Requirements on the SDK that stand in code, or in files which are not read as manifests."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from mcp_migrate.api import (
    Edit,
    Finding,
    History,
    Module,
    Origin,
    Program,
    Project,
    Rename,
    ReplaceText,
    Span,
    Versions,
    ancestors,
    last_name,
    module_of,
    regex,
    rule,
    span,
    statement_of,
    string_of,
    walk,
)

from .. import sdk
from ..usage.declared import declarations
from ..usage.plain_files import whole_file
from .requirements import FOR_V2

PIN = regex(r"mcp(?<![\w./@-]mcp)(?:\[[\w, -]+\])?(?P<versions>(?:[<>=!~]=?[\d.*]+,?)+)")
IMAGE_METHODS = ("pip_install", "uv_pip_install")
INSTALLERS = ("pip", "pip3", "uv", *IMAGE_METHODS)
JSON_FILES = ("devcontainer.json", "manifest.json", "package.json")
SCRIPTS = (".js", ".cjs", ".mjs")
RUNS_A_FILE = regex(r"--with\b.*(\.py|python3?)\b", re.DOTALL)
INSTALLS = regex(r"""\bpip3?["', ]+install\b""")
ONLY_TEXT = regex(r"^\s*(//|\*|/\*)|console\.|Error\(")
MESSAGE = "This installs v1 of `mcp`, on which the project does not run once it is on v2."
ADVICE = f"Require `mcp{FOR_V2}`, unless this is for another program."


@rule(
    "stray-pin",
    before='image = modal.Image.debian_slim().pip_install("mcp==1.9.4")',
    after=f'image = modal.Image.debian_slim().pip_install("mcp{FOR_V2}")',
    history=History.SUSPECT,
    on_both="moot",
)
def stray_pin(program: Program) -> Iterator[Finding]:
    """A requirement outside the manifests keeps a deployment on v1.

    It is looked for in the installs of Python code, of JavaScript launchers, and of `devcontainer.json`,
    `manifest.json` and `package.json`. The fix is safe for an image that is defined in a file which imports
    the SDK. Anything else may be installed for another program.
    """
    modules = {module for word in INSTALLERS for module in program.mentioning(word) if not module.is_test}
    for module in sorted(modules.intersection(program.mentioning(sdk.PACKAGE)), key=lambda module: module.path):
        if PIN.search(module.file.text) and program.project_of(module.tree).origin is not Origin.BOTH:
            yield from _in_code(program, module)
    for project in program.projects:
        if project.origin is not Origin.BOTH:
            yield from _in_other_files(project)


def _holds_v1(pin: re.Match[str]) -> bool:
    versions = Versions.parse(pin["versions"])
    return versions is not None and not versions.admits("2")


def _is_in_manifest(project: Project, place: Span) -> bool:
    known = [declared.span for declared in declarations(project)]
    return any(at.file.path == place.file.path and at.start < place.end and place.start < at.end for at in known)


def _in_code(program: Program, module: Module) -> Iterator[Finding]:
    for value, texts in module.strings.items():
        pin = PIN.fullmatch(value)
        if not pin or not _holds_v1(pin):
            continue
        for text in texts:
            if _is_in_manifest(program.project_of(text), span(text)):
                continue
            is_for_image = _is_for_image(text)
            if is_for_image or _is_in_command(text):
                is_own = is_for_image and sdk.PACKAGE in module.search.imported_packages
                edit = Rename(text, value, value.removesuffix(pin["versions"]) + FOR_V2)
                yield Finding(text, MESSAGE, ADVICE, [edit], safe=is_own)


def _is_for_image(text: ast.Constant) -> bool:
    """Given to such a method, or kept in a variable of the module that calls one."""
    calls = [outer for outer in ancestors(text) if isinstance(outer, ast.Call)]
    if calls:
        return last_name(calls[0].func) in IMAGE_METHODS
    return any(name in module_of(text).attributes for name in IMAGE_METHODS)


def _is_in_command(text: ast.Constant) -> bool:
    line = " ".join(filter(None, map(string_of, walk(statement_of(text)))))
    return bool(INSTALLS.search(line) or RUNS_A_FILE.search(line))


def _in_other_files(project: Project) -> Iterator[Finding]:
    for path in project.paths:
        whole = whole_file(project, path, sdk.PACKAGE) if path.name.endswith((*JSON_FILES, *SCRIPTS)) else None
        if not whole:
            continue
        for pin in filter(_holds_v1, PIN.finditer(whole.text)):
            place, line = Span(whole.file, *pin.span()), whole.file.line_at(pin.start())
            if _is_in_manifest(project, place) or ONLY_TEXT.search(line):
                continue
            if path.name == "manifest.json" or INSTALLS.search(line) or RUNS_A_FILE.search(line):
                yield Finding(place, MESSAGE, ADVICE, _raised(whole, pin), safe=False)


def _raised(whole: Span, pin: re.Match[str]) -> list[Edit]:
    """Only between quotes, since a shell would take the new `<` for a redirection."""
    if whole.text[pin.start() - 1] not in "\"'":
        return []
    return [ReplaceText(Span(whole.file, *pin.span("versions")), FOR_V2)]
