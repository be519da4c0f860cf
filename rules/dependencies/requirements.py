"""The requirement on the SDK, and on what came with it."""

from __future__ import annotations

from collections.abc import Iterator

from mcp_migrate.findings import Finding
from mcp_migrate.manifests import Declaration
from mcp_migrate.model.module import module_of
from mcp_migrate.model.program import Program
from mcp_migrate.projects import Origin
from mcp_migrate.registry import rule
from mcp_migrate.rewrite.edits import ReplaceText

from ..references import imports_of
from .declared import admits, declarations

FLOORS = {"anyio": "4.9", "pydantic": "2.12", "sse-starlette": "3.0", "typing-extensions": "4.13", "pywin32": "311"}
CAME_WITH_V1 = {
    "httpx": "httpx",
    "httpx_sse": "httpx-sse",
    "httpcore": "httpcore",
    "certifi": "certifi",
    "pydantic_settings": "pydantic-settings",
    "dotenv": "python-dotenv",
    "websockets": "websockets",
    "httpx2": "httpx2",
}


def _respecified(declaration: Declaration, specifier: str) -> ReplaceText:
    extras = sorted(declaration.requirement.extras - {"ws"})
    _, semicolon, marker = declaration.span.text.partition(";")
    name = declaration.requirement.name + (f"[{','.join(extras)}]" if extras else "")
    return ReplaceText(declaration.span, f"{name}{specifier}{semicolon}{marker}")


@rule("mcp-requirement", before="mcp>=1.2", after="mcp>=2.3,<3")
def mcp_requirement(program: Program) -> Iterator[Finding]:
    """The requirement on `mcp` has to match the code."""
    for project in program.projects:
        for each in declarations(project) if project.origin is not Origin.BOTH else ():
            if admits(each, 1):
                yield Finding(
                    each.span, "This requirement admits v1.", "Write `mcp>=2.3,<3`.", [_respecified(each, ">=2.3,<3")]
                )


@rule("dependency-floors", before="pydantic<2.12", after="pydantic>=2.12")
def dependency_floors(program: Program) -> Iterator[Finding]:
    """v2 needs newer releases of some packages than the project allows."""
    for project in program.projects:
        for name, floor in FLOORS.items():
            for each in declarations(project, name):
                versions = [floor, "999", *(s.version.rstrip(".*") for s in each.requirement.specifier)]
                if not any(each.requirement.specifier.__and__(f">={floor}").filter(versions)):
                    yield Finding(
                        each.span,
                        f"v2 needs {name} {floor}.",
                        f"Write `{name}>={floor}`.",
                        [_respecified(each, f">={floor}")],
                    )


@rule("lost-transitive", before="import httpx", after="httpx")
def lost_transitive(program: Program) -> Iterator[Finding]:
    """Packages that came with v1 have to be declared."""
    for project in program.projects:
        for module, name in CAME_WITH_V1.items():
            used = [each for each in imports_of(program, module) if module_of(each).root == project.root]
            if used and declarations(project) and not declarations(project, name):
                edits = [each.manifest.add(name, each) for each in declarations(project)]
                yield Finding(used[0], f"Nothing declares `{name}`.", "Declare it.", edits)
