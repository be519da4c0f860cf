"""The one object through which the engine reaches all of this package."""

from __future__ import annotations

from mcp_migrate.api import Knowledge, Library, rules_in

from . import both, leftovers, sdk
from .both.compat_module import as_on_v1
from .both.targeting import findings_of
from .catalogue import RULES
from .inventory import take_inventory
from .launch import find_launch
from .origin import judge, ported_files
from .sdk.differences import explain_difference
from .usage.duck_types import duck_type
from .usage.shims import is_shim


def _library() -> Library:
    library = sdk.library()
    library.duck_type = duck_type
    return library


KNOWLEDGE = Knowledge(
    package=sdk.PACKAGE,
    rules={},
    findings_of=findings_of,
    read_compat=as_on_v1,
    library=_library,
    judge_origin=judge,
    is_shim=is_shim,
    ported_files=ported_files,
    take_inventory=take_inventory,
    find_launch=find_launch,
    explain_difference=explain_difference,
).with_rules(*RULES, *rules_in(leftovers), *both.RULES)
