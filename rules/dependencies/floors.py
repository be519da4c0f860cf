"""The project's own limits on packages of which v2 needs a newer release."""

from __future__ import annotations

from collections.abc import Iterator

from mcp_migrate.api import Finding, Origin, Program, rule

from ..usage.declared import declarations, meets_sdk

FLOORS = {
    "annotated-types": "0.6",
    "anyio": "4.10",
    "h11": "0.16",
    "idna": "3.18",
    "jsonschema": "4.20",
    "opentelemetry-api": "1.28",
    "pydantic": "2.12",
    "pydantic-core": "2.41.1",
    "pyjwt": "2.10.1",
    "python-multipart": "0.0.9",
    "pywin32": "311",
    "sse-starlette": "3.0",
    "starlette": "0.27",
    "typing-extensions": "4.14.1",
    "typing-inspection": "0.4.2",
    "uvicorn": "0.31.1",
}
"""The lowest resolution of `mcp==2.3.0`. The indirect ones matter to files that `pip freeze` wrote."""
CLI_FLOORS = {"python-dotenv": "1.0", "typer": "0.16"}


@rule("dependency-floors", before="mcp\npydantic>=2.11,<2.12", after="mcp>=2.3,<3\npydantic>=2.12,<3")
def dependency_floors(program: Program) -> Iterator[Finding]:
    """v2 cannot be installed beside a cap below what it needs."""
    for project in (each for each in program.projects if each.origin is not Origin.BOTH and declarations(each)):
        with_cli = any("cli" in each.extras for each in declarations(project))
        for name, floor in (FLOORS | CLI_FLOORS if with_cli else FLOORS).items():
            for each in declarations(project, name):
                if each.versions and not each.versions.admits(floor) and meets_sdk(each):
                    major = int(floor.partition(".")[0])
                    # A cap at the next major keeps what the old cap was for.
                    specifier = f">={floor}" + f",<{major + 1}" * (0 < major < 100)
                    message = f"v2 needs {name} {floor} or later, which this does not admit."
                    yield Finding(each.span, message, f"Write `{name}{specifier}`.", each.with_versions(specifier))
