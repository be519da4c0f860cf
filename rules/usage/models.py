"""The protocol types that a project names."""

from __future__ import annotations

from functools import cache

from mcp_migrate.api import Program, remembered

from .. import sdk


@remembered
def named_models(program: Program) -> list[str]:
    return [cls for cls, name in _all_models().items() if program.mentioning(name)]


@cache
def _all_models() -> dict[str, str]:
    models = (cls for cls in sdk.facts("v1")["classes"] if sdk.is_protocol_type(cls) and sdk.v2().fields(cls))
    return {cls: cls.rpartition(".")[2] for cls in models}
