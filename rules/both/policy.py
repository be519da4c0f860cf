"""What becomes of each rule's findings under the target `both`. One that is not listed needs a person."""

from __future__ import annotations

from collections.abc import Callable

from mcp_migrate.api import Finding, Program

from ..dependencies import RULES as DEPENDENCY_RULES
from . import respelling
from .respelling import Edits

ON_MANIFESTS = {rule.id for rule in DEPENDENCY_RULES}
"""These know the target themselves."""
SAME = (
    *(
        "ctor-positional",
        "ctor-old-kwargs",
        "mount-path",
        "model-dump",
        "result-new-fields",
        "uri-argument",
        "uri-value",
    ),
    *("uri-normalisation", "result-validation", "incidental-imports", "type-aliases", "task-constants", "moved-names"),
    *("old-1x-names", "sync-thread", "shared-state", "sync-wrapper-coroutine", "resource-kwargs", "resource-not-found"),
    *("structured-output", "readonly-properties", "manager-context", "capability-experimental", "timeout-code"),
    *("httpx-objects", "httpx-except", "httpx-logger", "oauth-timeout", "oauth-trailing-slash", "client-send-hints"),
    *(
        "elicitation-isinstance",
        "mcp-error-args",
        "mcp-error-subclass",
        "initialization-options",
        "http-client-timeout",
    ),
)
RESPELT: dict[str, Callable[[Program, Finding], Edits]] = {
    **dict.fromkeys(SAME, respelling.same),
    **dict.fromkeys(("camel-attribute", "camel-string", "context-fastmcp"), respelling.field),
    **dict.fromkeys(("context-log-kwargs", "elicit-keyword", "group-args"), respelling.by_position),
    "root-model": respelling.union,
    "request-meta": respelling.meta,
    "mcp-error-ctor": respelling.error,
    "timeout-seconds": respelling.timeout,
    "list-cursor": respelling.cursor,
    "server-capabilities": respelling.capabilities,
    "oauth-callback": respelling.callback,
}
FEATURE_FOR = {
    **dict.fromkeys(
        ("ctor-transport", "settings-fields", "settings-host-rebinding", "settings-out-of-sight"), "HTTP_SETTINGS"
    ),
    **dict.fromkeys(("tool-exception-text", "tool-mcp-error", "direct-call-tool", "replaced-method"), "TOOL_CALLS"),
    **dict.fromkeys(("nested-call-context", "override-signature"), "TOOL_CALLS"),
    **dict.fromkeys(("get-context", "lowlevel-request-context"), "CURRENT_REQUEST"),
    **dict.fromkeys(("lowlevel-decorators", "handler-dicts", "lowlevel-ctor", "lowlevel-generics"), "LOWLEVEL"),
    "resource-exception-text": "RESOURCE_READS",
    "prompt-exception-text": "PROMPTS",
    "private-lowlevel": "LOWLEVEL_INSIDE",
    "no-back-channel": "QUESTIONS",
    "unrelated-progress": "PROGRESS",
    "change-notifications": "CHANGES",
}
"""The compat module's servers do this as v1's did, so the code stays as it is."""
ONLY_WITH_A_FIX = {"no-back-channel"}
"""Where the fix for v2 is refused, as for a tool that writes before it asks, so is the feature."""
MOOT = {
    *("default-name", "default-version", "camel-keyword", "stream-tuple", "decorator-doubles", "decorator-probe"),
    *("prompt-error-type", "context-lifespan-type", "context-generics", "old-names-in-text"),
    *("httpx-in-public-api"),
}
"""These come of moving the code to v2's spelling, which does not happen."""
