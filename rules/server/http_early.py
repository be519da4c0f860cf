"""What is new about serving over HTTP to a project that ran an early 1.x release."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import Finding, Program, Severity, assigned_value, keyword, module_of

from .. import sdk
from ..usage.early_releases import release_in_use, runs_before
from ..usage.http_transports import STREAMABLE
from ..usage.http_usage import HOST_CHECK_SINCE, LOOPBACK, HttpUsage, Serving, http_usages, is_passed_up, servings
from .http_settings import planned

BODY_LIMIT_SINCE = "1.29"
SESSION_LIMITS_SINCE = "1.30"
CHOOSE_HOSTS = (
    "Pass `transport_security=TransportSecuritySettings(allowed_hosts=[...])` with the names that it is reached by, "
    "or with `enable_dns_rebinding_protection=False` to go on without the check."
)


def old_addresses(program: Program) -> Iterator[Finding]:
    for usage in http_usages(program):
        if not usage.listens_everywhere or usage.sets("host") or usage.is_test:
            continue
        plan, _ = planned(program, usage)
        for serving in usage.servings:
            if serving.is_http and serving.listens and not module_of(serving.access).is_test:
                message = (
                    f"On {_release(program, serving.access)} this listened on every interface; v2 takes 127.0.0.1."
                )
                yield Finding(serving.access, message, 'Pass `host="0.0.0.0"`.', plan.edits, severity=Severity.ERROR)


def new_protections(program: Program) -> Iterator[Finding]:
    usages = {server: usage for usage in http_usages(program) for server in usage.servers}
    served = {serving: usages.get(server, HttpUsage([server])) for server, serving in servings(program)}
    for serving, usage in served.items():
        if serving.is_http and not is_passed_up(serving) and not module_of(serving.access).is_test:
            yield from _protections_at(program, serving, usage)
    for call in program.calls_to(sdk.SESSION_MANAGER):
        if not module_of(call).is_test:
            chosen = {given.arg or "" for given in call.keywords}
            yield from _limits(program, call, _new_limits(program, call, chosen, not keyword(call, "stateless")))


def _protections_at(program: Program, serving: Serving, usage: HttpUsage) -> Iterator[Finding]:
    at = serving.access
    has_sessions = STREAMABLE in serving.transports and not usage.sets("stateless_http")
    news = _new_limits(program, at, set(usage.names), has_sessions)
    if runs_before(program, at, HOST_CHECK_SINCE) and not usage.sets("transport_security"):
        on_loopback = _is_on_loopback(program, serving, usage)
        if on_loopback and not serving.listens:
            message = (
                f"On v2 this app answers 421 unless the Host header is loopback; {_release(program, at)} took any."
            )
            yield Finding(at, message, CHOOSE_HOSTS, severity=Severity.ERROR)
        elif on_loopback is not False:
            news.insert(0, "on loopback it refuses any other Host header, as from a proxy (`transport_security`)")
    yield from _limits(program, at, news)


def _is_on_loopback(program: Program, serving: Serving, usage: HttpUsage) -> bool | None:
    """Whether v2 will take the host for loopback. None if that depends on run time."""
    if not usage.sets("host"):
        return not (usage.listens_everywhere and serving.listens)
    if "host" in usage.unpacked:
        return None
    answers = set()
    for value in (*usage.given.get("host", ()), *map(assigned_value, usage.writes("host"))):
        hosts = program.constants(value) if value else None
        if not hosts:
            return None
        answers |= {host in LOOPBACK for host in hosts}
    return answers.pop() if len(answers) == 1 else None


def _new_limits(program: Program, at: ast.AST, chosen: set[str], has_sessions: bool) -> list[str]:
    news = []
    if runs_before(program, at, BODY_LIMIT_SINCE) and "max_request_body_size" not in chosen:
        news.append("it refuses bodies over 4 MiB (`max_request_body_size`)")
    if runs_before(program, at, SESSION_LIMITS_SINCE) and has_sessions and "session_idle_timeout" not in chosen:
        news.append("it drops sessions after 30 idle minutes or beyond 10,000 (`session_idle_timeout`, `max_sessions`)")
    return news


def _limits(program: Program, at: ast.AST, news: list[str]) -> Iterator[Finding]:
    if news:
        message = f"Unlike {_release(program, at)}, v2 protects this server: {'; '.join(news)}."
        yield Finding(at, message, "Where your traffic needs more, pass those arguments.", severity=Severity.WARNING)
    elif not runs_before(program, at, SESSION_LIMITS_SINCE):
        yield Finding(
            at,
            "v2 checks the Host header, refuses bodies over 4 MiB, and expires idle sessions after 30 minutes.",
            "If you ran a release before 1.30, check these against your traffic.",
        )


def _release(program: Program, at: ast.AST) -> str:
    return f"mcp {release_in_use(program, program.project_of(at))}"
