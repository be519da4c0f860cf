"""The project's own limits that keep v2 from being installed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from mcp_migrate.api import Declaration, Finding, Origin, Program, Project, Span, rule

from .. import sdk
from ..usage.declared import declarations, meets_sdk
from ..usage.plain_files import whole_file

CUTOFF_VARIABLE = r"""(?m)^[^#\n]*UV_EXCLUDE_NEWER["']?[ =:]+["']?([\d-]+)"""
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
FOLLOWERS = {
    "httpcore": ("1.0.9", "h11"),
    "opentelemetry-exporter-otlp": ("1.28", "opentelemetry-api"),
    "opentelemetry-exporter-otlp-proto-grpc": ("1.28", "opentelemetry-api"),
    "opentelemetry-exporter-otlp-proto-http": ("1.28", "opentelemetry-api"),
    "opentelemetry-sdk": ("1.28", "opentelemetry-api"),
    "opentelemetry-semantic-conventions": ("0.49b0", "opentelemetry-api"),
}
"""Packages that v2 does not use, each with its first release that admits the floor of one that v2 does use."""
TELEMETRY = "opentelemetry-"
TELEMETRY_FLOORS = {r"[=<]1\.\d": "1.28", r"[=<]0\.\d+b": "0.49b0"}
"""Its packages are released together and pin one another. Each is in one of two series, known by its numbers."""
FLOOR_PUBLISHED = "2026-10-03"
"""The day after `mcp` 2.3.0 was published."""


class Floor(NamedTuple):
    package: str
    release: str
    reason: str


@rule(
    "dependency-floors",
    before="mcp\npydantic>=2.11,<2.12",
    after="mcp>=2.3,<3\npydantic>=2.12,<3",
    on_both="own",
    symptoms=[r"No solution found"],
)
def dependency_floors(program: Program) -> Iterator[Finding]:
    """v2 cannot be installed beside a cap below what it needs."""
    for project in program.projects:
        if project.origin is Origin.BOTH or not declarations(project):
            continue
        floors = list(_floors(project))
        if any(floor.package.startswith(TELEMETRY) and _capped_below(project, floor) for floor in floors):
            floors += _other_telemetry(project)
        for floor in floors:
            specifier = _from(floor.release)
            for declared in _capped_below(project, floor):
                edits = declared.with_versions(specifier)
                yield Finding(declared.span, floor.reason, f"Write `{floor.package}{specifier}`.", edits)


def _capped_below(project: Project, floor: Floor) -> list[Declaration]:
    release = floor.release.partition("b")[0]
    named = filter(meets_sdk, declarations(project, floor.package))
    return [declared for declared in named if declared.versions and not declared.versions.admits(release)]


def _other_telemetry(project: Project) -> Iterator[Floor]:
    texts = {declared.name: declared.text for manifest in project.manifests for declared in manifest.declarations}
    for name, text in texts.items():
        if not name.startswith(TELEMETRY) or name in FLOORS or name in FOLLOWERS:
            continue
        for series, release in TELEMETRY_FLOORS.items():
            if re.search(series, text):
                yield Floor(name, release, f"v2 needs a later OpenTelemetry, with which {name} goes from {release} on.")


def _floors(project: Project) -> Iterator[Floor]:
    with_cli = any("cli" in declared.extras for declared in declarations(project))
    for name, floor in (FLOORS | CLI_FLOORS if with_cli else FLOORS).items():
        yield Floor(name, floor, f"v2 needs {name} {floor} or later, which this does not admit.")
    for name, (floor, held) in FOLLOWERS.items():
        yield Floor(name, floor, f"v2 needs {held} {FLOORS[held]} or later, which {name} admits only from {floor} on.")


def _from(floor: str) -> str:
    """A cap at the next major keeps what the old cap was for."""
    major = int(floor.partition(".")[0])
    return f">={floor},<{major + 1}" if 0 < major < 100 else f">={floor}"


@rule(
    "release-cutoff",
    before='[tool.uv]\nexclude-newer = "2026-07-01"',
    after=f'[tool.uv]\nexclude-newer = "{FLOOR_PUBLISHED}"',
    on_both="own",
)
def release_cutoff(program: Program) -> Iterator[Finding]:
    """With `exclude-newer` set to a day before `mcp` 2.3 was published, the new requirement does not resolve."""
    if not any(map(_needs_the_floor, program.projects)):
        return
    for project in program.projects:  # A workspace's root sets it for all members.
        for cutoff in _cutoffs(project):
            if re.match(r"\d{4}-\d\d-\d\d", cutoff.text) and cutoff.text < FLOOR_PUBLISHED:
                message = "`exclude-newer` keeps out `mcp` 2.3 and every later release."
                yield Finding(cutoff, message, f"Move it to {FLOOR_PUBLISHED} or later.")


def _cutoffs(project: Project) -> Iterator[Span]:
    for manifest in project.manifests:
        if cutoff := manifest.cutoffs.get(sdk.PACKAGE) or manifest.cutoffs.get(""):
            yield cutoff
    for path in project.manifest_kinds:
        whole = whole_file(project, path, "uv_exclude_newer")
        found = re.search(CUTOFF_VARIABLE, whole.text) if whole else None
        if whole and found:
            yield Span(whole.file, *found.span(1))


def _needs_the_floor(project: Project) -> bool:
    required = [declared.versions for declared in declarations(project) if declared.versions]
    return any(project.came_from_v1 or not versions.admits("0", "2.3") for versions in required)
