"""Where `by_alias=True` may change more than the keys of the SDK's types."""

from __future__ import annotations

import ast

from mcp_migrate.api import (
    NONE,
    Program,
    enclosing,
    function_of,
    informative,
    module_of,
    remembered,
)

from .. import sdk
from ..usage.public_types import exposing
from ..usage.servers import servers
from ..usage.syntax import has_alias
from .dump_calls import Dump, dumped
from .dump_readers import copied_into

ALIAS_KEYWORDS = ("alias", "serialization_alias", "alias_generator")


def doubt_about(program: Program, dump: Dump, own: list[ast.ClassDef], uses: list[ast.expr]) -> str:
    """Why the aliases may change more than they mend. Empty if nothing speaks against them."""
    if any(map(has_alias, own)):
        return "Mind the project's own aliases."
    if _may_dump_other_aliases(program, dump):
        return "Mind that this also dumps other models, which may have aliases."
    if any(map(program.is_unknown, filter(None, map(copied_into, uses)))):
        return "Leave it if the keys become attributes of one of the SDK's types."
    return ""


def _may_dump_other_aliases(program: Program, dump: Dump) -> bool:
    """Whether it is a general serialiser, in a project that has models with aliases or takes its users' models."""
    if module_of(dump.call).is_test or module_of(dump.call).has_word(sdk.PACKAGE):
        return False
    values = dumped(program, dump)
    if informative(values) == values - NONE:
        return False
    project = program.project_of(dump.call)
    return _has_aliases(program) or bool(exposing(program, project, is_application=bool(servers(program))))


@remembered
def _has_aliases(program: Program) -> bool:
    given = (node for name in ALIAS_KEYWORDS for node in program.keywords(name))
    return any(enclosing(node, ast.ClassDef) and not function_of(node) for node in given if not module_of(node).is_test)
