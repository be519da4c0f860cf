"""The one object through which the engine reaches all of this package."""

from __future__ import annotations

from mcp_migrate.api import Answers, Difference, Inventory, Knowledge, Launch, Library, Program, Project, rules_in

from . import both, leftovers, sdk
from .both.entrance import findings_of, read_compat
from .catalogue import RULES
from .origin import judge, ported_files
from .usage.duck_types import duck_type
from .usage.shims import is_shim


def _library() -> Library:
    library = sdk.library()
    library.duck_type = duck_type
    return library


# Only `report` and `verify` need these three, so `check` does not wait for them to load.


def _take_inventory(program: Program, project: Project) -> Inventory:
    from .inventory import take_inventory

    return take_inventory(program, project)


def _find_launch(program: Program, project: Project) -> Launch:
    from .launch import find_launch

    return find_launch(program, project)


def _explain_difference(
    difference: Difference, old: Answers, new: Answers, releases: tuple[str, str]
) -> tuple[str, str]:
    from .sdk.differences import explain_difference

    return explain_difference(difference, old, new, releases)


KNOWLEDGE = Knowledge(
    package=sdk.PACKAGE,
    rules={},
    findings_of=findings_of,
    read_compat=read_compat,
    library=_library,
    judge_origin=judge,
    is_shim=is_shim,
    ported_files=ported_files,
    take_inventory=_take_inventory,
    find_launch=_find_launch,
    explain_difference=_explain_difference,
).with_rules(*RULES, *rules_in(leftovers), *both.RULES)
