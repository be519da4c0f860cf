"""The ways in which a finding is settled under the target `both`. A rule names its own with `on_both=`."""

from __future__ import annotations

from collections.abc import Callable

from mcp_migrate.api import Finding, Program

from . import calls, features, fields, http_errors, makers, portable
from .needs import Feature
from .steps import Steps

Way = Callable[[Program, Finding], Steps | None]
ON_NAMES = ("name", "name-if-fixable")
"""These are settled already if the name at their place is taken from the compat module."""
OWN = "own"
"""The rule knows the target, and its findings stand as they are."""


def _feature(name: str) -> Way:
    return lambda program, finding: [Feature(name)]


WAYS: dict[str, Way] = {
    "moot": lambda program, finding: [],  # It comes of moving the code to v2's spelling, which does not happen.
    "same": portable.same,
    **dict.fromkeys(ON_NAMES, portable.same),
    "keywords": portable.keywords,
    "error-code": portable.error_code,
    "closed-connection": portable.closed_connection,
    "httpx-errors": http_errors.httpx_errors,
    "status-errors": http_errors.status_errors,
    "attribute": fields.attribute,
    "camel-keyword": makers.camel_keyword,
    "dump-key": fields.dump_key,
    "field": fields.field,
    "union": fields.union,
    "meta": fields.meta,
    "error": calls.error,
    "error-message": calls.error_message,
    "error-attribute": calls.error_attribute,
    "timeout": calls.timeout,
    "cursor": calls.cursor,
    "capabilities": calls.capabilities,
    "callback": calls.callback,
    "renamed-keyword": calls.renamed_keyword,
    "no-context": calls.no_context,
    "type-arguments": calls.type_arguments,
    "override": calls.override,
    "error-text": features.error_text,
    "all-error-text": features.all_error_text,
    "nested-call": features.nested_call,
    "replaced-method": features.replaced_method,
    "inner-server": features.inner_server,
    "questions": features.questions,
    "changes": features.changes,
    "progress": features.progress,
    "event-limit": features.event_limit,
    **{name: _feature(name) for name in ("http-settings", "tool-calls", "current-request", "lowlevel")},
}
