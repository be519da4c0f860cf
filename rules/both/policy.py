"""Each rule's way under the target `both`. One that is not listed needs a person."""

from __future__ import annotations

from ..dependencies import RULES as DEPENDENCY_RULES

RULES_BY_WAY = {
    "own": " ".join(rule.id for rule in DEPENDENCY_RULES),
    "same": "ctor-positional mount-path model-dump result-new-fields uri-argument uri-value uri-normalisation "
    "result-validation sync-thread shared-state sync-wrapper-coroutine resource-kwargs resource-not-found "
    "readonly-properties capability-experimental httpx-objects httpx-logger oauth-timeout "
    "oauth-trailing-slash client-send-hints elicitation-isinstance initialization-options http-client-timeout",
    "name": "fastmcp-module fastmcp-class fastmcp-error mcp-error-name type-aliases task-constants incidental-imports "
    "moved-names protocol-constants old-1x-names streamablehttp-client connected-session request-context-type",
    "name-if-fixable": "message-handler",
    "keywords": "default-version file-resource run-stateless",
    "httpx-errors": "httpx-except",
    "field": "camel-attribute camel-string context-fastmcp context-client-id dump-key",
    "renamed-keyword": "oauth-scopes context-log-kwargs elicit-keyword group-args",
    "error-code": "timeout-code",
    "union": "root-model",
    "meta": "request-meta",
    "error": "mcp-error-ctor",
    "error-message": "mcp-error-args",
    "error-attribute": "mcp-error-subclass",
    "timeout": "timeout-seconds",
    "cursor": "list-cursor",
    "capabilities": "server-capabilities",
    "callback": "oauth-callback",
    "no-context": "manager-context",
    "type-arguments": "context-generics",
    "override": "override-signature",
    "error-text": "tool-exception-text tool-mcp-error resource-exception-text prompt-exception-text",
    "all-error-text": "library-error-text",
    "nested-call": "nested-call-context",
    "replaced-method": "replaced-method",
    "inner-server": "private-lowlevel",
    "questions": "no-back-channel",
    "changes": "change-notifications",
    "progress": "unrelated-progress",
    "event-limit": "sse-event-cap",
    "http-settings": "ctor-transport settings-fields settings-out-of-sight",
    "tool-calls": "direct-call-tool",
    "current-request": "get-context lowlevel-request-context",
    "lowlevel": "lowlevel-decorators handler-dicts lowlevel-ctor lowlevel-generics decorator-probe",
    "moot": "default-name camel-keyword stream-tuple decorator-doubles prompt-error-type context-lifespan-type "
    "names-in-prose httpx-in-public-api settings-host-rebinding",
}
WAY_OF = {rule: way for way, rules in RULES_BY_WAY.items() for rule in rules.split()}
