"""Code for an early 1.x release, which the later ones that the requirement now admits treat as v2 does."""

from __future__ import annotations

from collections.abc import Iterator

from mcp_migrate.api import FUNCTIONS, AddItem, Finding, Program, assigned_value, imported, module_of, takes_self

from ..server.http_early import CHOOSE_HOSTS
from ..usage.early_releases import runs_before
from ..usage.http_usage import HOST_CHECK_SINCE, LOOPBACK, http_usages
from ..usage.registrations import registrations

ADDED_PARAMETERS = {"completion": (2, "_context"), "progress_notification": (3, "_message")}
"""By decorator: how many arguments its handler got at first, and a name for the one that came later."""


def outgrown(program: Program) -> list[Finding]:
    return [*_short_handlers(program), *_late_hosts(program)]


def _short_handlers(program: Program) -> Iterator[Finding]:
    for registration in registrations(program):
        if registration.kind not in ADDED_PARAMETERS:
            continue
        count, name = ADDED_PARAMETERS[registration.kind]
        for handler in registration.functions:
            if not isinstance(handler, FUNCTIONS) or handler.args.vararg:
                continue
            if len(handler.args.posonlyargs + handler.args.args) - takes_self(handler) != count:
                continue
            code = f"{name}: {imported('typing', 'Any')} = None" if handler.returns else f"{name}=None"
            edits = [] if handler.args.kwonlyargs or handler.args.kwarg else [AddItem(handler, code)]
            yield Finding(handler, "Later releases pass this handler one more argument.", "Give it a default.", edits)


def _late_hosts(program: Program) -> Iterator[Finding]:
    for usage in http_usages(program):
        if "host" in usage.given or "transport_security" in usage.names:
            continue
        for write in usage.writes("host"):
            value = assigned_value(write)
            hosts = program.constants(value) if value else None
            is_loopback = hosts is not None and hosts <= set(LOOPBACK)
            if not is_loopback and not module_of(write).is_test and runs_before(program, write, HOST_CHECK_SINCE):
                message = f"From {HOST_CHECK_SINCE} on, a server whose host is set afterwards only accepts loopback Host headers."
                yield Finding(write, message, f"Give the host to the constructor. Or: {CHOOSE_HOSTS}")
