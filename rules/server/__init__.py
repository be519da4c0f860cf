"""The high-level server and its `Context`."""

from mcp_migrate.api import rules_in

from . import (
    attributes,
    constructor,
    context,
    context_types,
    deployment,
    direct_calls,
    error_text,
    futures,
    get_context,
    http_settings,
    output,
    overrides,
    replaced_methods,
    resources,
    tests_of_errors,
    tests_of_output,
)

RULES = rules_in(
    attributes,
    constructor,
    context,
    context_types,
    deployment,
    direct_calls,
    error_text,
    futures,
    get_context,
    http_settings,
    output,
    overrides,
    replaced_methods,
    resources,
    tests_of_errors,
    tests_of_output,
)
