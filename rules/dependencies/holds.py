"""Well-known packages that need v1."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mcp_migrate.api import Declaration, Module, Program, Project, Symbol

from ..usage.declared import declarations, meets_sdk
from ..usage.references import imports_in


class Hold(NamedTuple):
    """The releases from `first` to just below `end` need v1."""

    module: str
    first: str
    end: str
    is_lifted: bool = True
    """If not, there was no later release when this was checked."""
    is_capped: bool = True
    """If not, its metadata admits v2, so a fresh install breaks it."""
    optional: Part | None = None
    then_needs_v2: bool = False
    """Whether the releases from `end` on no longer take v1."""


class Part(NamedTuple):
    """From that release on, it meets the SDK only through these extras or this module."""

    since: str
    extras: set[str]
    module: str


# Checked on 2027-01-02 against their wheels. Some early releases have no cap, and fail on import.
HOLDS = {
    "autogen-ext": Hold(
        "autogen_ext",
        "0.4.6",
        "0.7.6",
        is_lifted=False,
        is_capped=False,
        optional=Part("0", {"mcp"}, "autogen_ext.tools.mcp"),
    ),
    "crewai": Hold("crewai", "1", "1.15.54"),
    "fastapi-mcp": Hold("fastapi_mcp", "0", "0.4.1", is_lifted=False, is_capped=False),
    "fastmcp": Hold("fastmcp", "0", "4", then_needs_v2=True),
    "fastmcp-slim": Hold("fastmcp", "0", "4"),
    "google-adk": Hold("google.adk", "0.1", "2.10", optional=Part("2", {"mcp", "all"}, "google.adk.tools.mcp_tool")),
    "langchain-mcp-adapters": Hold("langchain_mcp_adapters", "0", "0.3.3", is_lifted=False),
    "llama-index-tools-mcp": Hold("llama_index", "0", "0.5"),
    "mcp-use": Hold("mcp_use", "0", "1.7.2", is_lifted=False),
    "openai-agents": Hold("agents", "0.0.7", "0.20"),
    "pydantic-ai": Hold("pydantic_ai", "0.0.42", "2.29"),
    "pydantic-ai-slim": Hold(
        "pydantic_ai", "0.0.42", "2.29", optional=Part("0", {"mcp", "fastmcp"}, "pydantic_ai.mcp")
    ),
    "semantic-kernel": Hold("semantic_kernel", "1.44.1", "1.45.1", is_lifted=False),
    "strands-agents": Hold("strands", "0.1", "1.63"),
}


def may_need_v1(program: Program, project: Project, declared: Declaration) -> bool:
    """Whether this requirement, or entry of a lock, admits a release that the table lists."""
    hold = HOLDS.get(declared.name)
    if not hold or not declared.versions or not declared.versions.admits(hold.first, hold.end):
        return False
    if not hold.optional or declared.versions.admits(hold.first, hold.optional.since):
        return True
    if any(asked.extras & hold.optional.extras for asked in declarations(project, declared.name)):
        return True
    return imports_under(program, project.modules, hold.optional.module)


def must_need_v1(program: Program, project: Project, declared: Declaration) -> bool:
    if not may_need_v1(program, project, declared):
        return False
    hold = HOLDS[declared.name]
    return not (hold.is_lifted and declared.versions and declared.versions.admits(hold.end))


def listed_requirements(project: Project) -> Iterator[Declaration]:
    for name in HOLDS:
        yield from filter(meets_sdk, declarations(project, name))


def imports_under(program: Program, users: Iterable[Module], dotted: str) -> bool:
    """Whether one of them imports that module, or anything in it."""
    for user in users:
        for alias in imports_in(program, user, dotted.partition(".")[0]):
            paths = [alias.name, *(value.path for value in program.values(alias) if isinstance(value, Symbol))]
            if any(f"{path}.".startswith(f"{dotted}.") for path in paths):
                return True
    return False
