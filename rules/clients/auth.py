"""OAuth, for clients and servers."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from mcp_migrate.api import (
    NONE,
    Display,
    Edit,
    Finding,
    Function,
    History,
    Program,
    RemoveItem,
    Replace,
    Row,
    Severity,
    argument,
    assigned_value,
    call_taking,
    copy,
    imported,
    is_none,
    is_vague,
    item_of,
    last_name,
    literal,
    own_nodes,
    parent,
    regex,
    returned,
    rule,
    string_of,
    walk,
)

from ..templates import template
from ..usage.arguments import bind
from ..usage.constructors import constructor_calls
from ..usage.evidence import accesses, is_from_v1, renamed_keyword
from ..usage.moving import findings
from ..usage.references import references
from .callees import for_a_person, may_call_another

PROVIDER = "mcp.client.auth.oauth2.OAuthClientProvider"
MACHINE_PROVIDERS = [
    f"mcp.client.auth.extensions.client_credentials.{name}OAuthProvider"
    for name in ("ClientCredentials", "PrivateKeyJWT")
]
CODE_RESULT = imported("mcp.client.auth", "AuthorizationCodeResult")
URL_FIELDS = (
    ("mcp.server.auth.settings.AuthSettings", "issuer_url"),
    ("mcp.server.auth.settings.AuthSettings", "resource_server_url"),
    ("mcp.shared.auth.OAuthClientMetadata", "redirect_uris"),
)
PATHLESS_URL = regex(r"https?://[^/?#]+")
IMPORT = "from mcp.client.auth import OAuthClientProvider\n\n"


@rule(
    "oauth-callback",
    before=IMPORT
    + "async def wait():\n    return code, state\n\nOAuthClientProvider(url, metadata, storage, callback_handler=wait)",
    after="async def wait():\n    return AuthorizationCodeResult(code=code, state=state)",
    proves_v1=True,
    on_both="callback",
)
def oauth_callback(program: Program) -> Iterator[Finding]:
    """The OAuth `callback_handler` returns an `AuthorizationCodeResult`, not `(code, state)`.

    The old value fails in the middle of a login. If the authorization server sends `iss` with the code, pass
    that on too.
    """
    given = [bind(call, PROVIDER).get("callback_handler") for call in constructor_calls(program, PROVIDER)]
    given += map(assigned_value, program.members("mcp.client.auth.oauth2.OAuthContext", "callback_handler"))
    for callback in given:
        if not callback or is_none(callback) or not _may_return_pair(program, callback):
            continue
        edits = _return_result(program, callback)
        if not edits:
            adapter = template("client_oauth").helper("from_code_and_state")
            edits = [Replace(callback, f"{adapter}({copy(callback)})")]
        message = "On v2 this handler has to return an `AuthorizationCodeResult`."
        yield Finding(callback, message, "Return `AuthorizationCodeResult(code=..., state=...)`.", edits)


def _may_return_pair(program: Program, callback: ast.expr) -> bool:
    functions = program.functions(callback)
    results = [value for function in functions for value in returned(program.tracing_flow, function)]
    if any(isinstance(value, Display | Row) for value in results):
        return True
    return is_from_v1(program, callback) and (not functions or any(map(is_vague, results)))


def _return_result(program: Program, callback: ast.expr) -> list[Edit]:
    """Change the handler itself, if nothing else calls it and it writes its pairs out."""
    if not all(isinstance(value, Function) for value in program.origins(callback) - NONE):
        return []
    edits: list[Edit] = []
    for function in program.functions(callback):
        if any(invocation.call is not call_taking(callback) for invocation in program.invocations(function)):
            return []
        pairs = [node.value for node in own_nodes(function) if isinstance(node, ast.Return)]
        if not pairs or isinstance(function, ast.Lambda):
            return []
        for pair in pairs:
            if not isinstance(pair, ast.Tuple) or len(pair.elts) != 2:
                return []
            edits.append(Replace(pair, f"{CODE_RESULT}(code={copy(pair.elts[0])}, state={copy(pair.elts[1])})"))
        if function.returns:
            edits.append(Replace(function.returns, CODE_RESULT))
    return edits


@rule(
    "oauth-timeout",
    before=IMPORT + "OAuthClientProvider(url, metadata, storage, timeout=60)",
    after="OAuthClientProvider(url, metadata, storage)",
    proves_v1=True,
    covers={PROVIDER: ["timeout"]},
    on_both="same",
)
def oauth_timeout(program: Program) -> Iterator[Finding]:
    """`OAuthClientProvider` no longer takes `timeout`, which it never used."""
    for call in constructor_calls(program, PROVIDER):
        given = bind(call, PROVIDER)
        timeout, url = given.get("timeout"), given.get("client_metadata_url")
        # On v2 the URL stands where the timeout stood.
        if not timeout or any(isinstance(getattr(value, "value", None), str) for value in program.values(timeout)):
            continue
        edits: list[Edit] = [RemoveItem(item_of(timeout))]
        if url and url in call.args:
            edits.append(Replace(url, f"client_metadata_url={copy(url)}"))
        finding = Finding(timeout, "On v2 the provider has no `timeout`.", "Remove it.", edits)
        yield for_a_person(finding) if may_call_another(program, call, PROVIDER) else finding


@rule(
    "oauth-scopes",
    before='from mcp.client.auth.extensions.client_credentials import ClientCredentialsOAuthProvider\n\nClientCredentialsOAuthProvider(url, storage, "id", "secret", scopes="read")',
    after='ClientCredentialsOAuthProvider(url, storage, "id", "secret", scope="read")',
    proves_v1=True,
    covers={provider: ["scopes"] for provider in MACHINE_PROVIDERS},
    on_both="renamed-keyword",
)
def oauth_scopes(program: Program) -> Iterator[Finding]:
    """The client-credentials providers take `scope=` in place of `scopes=`."""
    calls = [call for cls in MACHINE_PROVIDERS for call in constructor_calls(program, cls)]
    shared = [call for call in calls if may_call_another(program, call, *MACHINE_PROVIDERS)]
    yield from renamed_keyword(program, [call for call in calls if call not in shared], "scopes", "scope")
    yield from map(for_a_person, renamed_keyword(program, shared, "scopes", "scope"))


@rule(
    "oauth-trailing-slash",
    before='from mcp.server.auth.settings import AuthSettings\n\nAuthSettings(issuer_url="https://login.example", resource_server_url=None)',
    after='AuthSettings(issuer_url="https://login.example/", resource_server_url=None)',
    history=History.FROM_V1,
    on_both="same",
)
def oauth_trailing_slash(program: Program) -> Iterator[Finding]:
    """v1 added a `/` to an OAuth URL without a path; v2 keeps it as it is written.

    Served metadata and stored registrations then differ. The fix writes the slash out. Issuers now have to
    match exactly, so check which form yours uses.
    """
    for url in _oauth_urls(program):
        if not any(PATHLESS_URL.fullmatch(str(value)) for value in program.seen_constants(url)):
            continue
        text = string_of(url)
        if text:
            edits = [Replace(url, literal(f"{text}/"))]
        elif None in program.seen_constants(url):
            edits = []
        else:
            edits = [Replace(url, f"{imported('pydantic', 'AnyHttpUrl')}({copy(url)})")]
        yield Finding(
            url, "v1 added a `/` to this URL; v2 does not.", "Add it, unless the other side expects none.", edits
        )


def _oauth_urls(program: Program) -> Iterator[ast.expr]:
    for cls, name in URL_FIELDS:
        for call in program.calls_to(cls):
            if given := argument(call, name):
                yield from getattr(given, "elts", [given])


@rule(
    "oauth-client-info",
    before="from mcp.shared.auth import OAuthClientInformationFull\n\nOAuthClientInformationFull(redirect_uris=uris)",
    after='OAuthClientInformationFull(client_id="id", redirect_uris=uris)',
)
def oauth_client_info(program: Program) -> Iterator[Finding]:
    """`OAuthClientInformationFull` requires a `client_id`, and is no longer an `OAuthClientMetadata`."""
    for call in program.calls_to("mcp.shared.auth.OAuthClientInformationFull"):
        if all(given.arg not in (None, "client_id") for given in call.keywords):
            yield Finding(call, "On v2 this needs a `client_id`.", "Pass one, or use `OAuthClientMetadata`.")
    for test in map(call_taking, program.uses_of("mcp.shared.auth.OAuthClientMetadata")):
        if not test or last_name(test.func) != "isinstance":
            continue
        if program.is_instance(test.args[0], "mcp.shared.auth.OAuthClientInformationFull"):
            yield Finding(
                test, "On v2 registered client information is not an `OAuthClientMetadata`.", "Test for both classes."
            )


@rule(
    "oauth-client-flow",
    before=IMPORT + "OAuthClientProvider(url, metadata, storage)",
    after="# Log in once against your authorization server.",
    severity=Severity.NOTE,
    history=History.FROM_V1,
)
def oauth_client_flow(program: Program) -> Iterator[Finding]:
    """v2's OAuth client may ask for `offline_access` and consent, registers as a native application, and matches the issuer exactly."""
    for call in constructor_calls(program, PROVIDER):
        yield Finding(
            call,
            "v2 may add `offline_access` and `prompt=consent`, registers as `native`, and matches the issuer exactly.",
            "Try a login against your authorization server.",
        )


@rule(
    "token-storage",
    before="from mcp.shared.auth import OAuthToken\n\nclass Storage:\n    async def set_tokens(self, tokens: OAuthToken):\n        save(tokens.access_token, tokens.refresh_token)",
    after="async def set_tokens(self, tokens: OAuthToken):\n    save(tokens.model_dump_json())",
    severity=Severity.WARNING,
    history=History.FROM_V1,
)
def token_storage(program: Program) -> Iterator[Finding]:
    """From 2.4, a token storage that saves chosen fields loses those that bind a token to its issuer, which restricts refresh."""
    for method in program.nodes("set_tokens", ast.AsyncFunctionDef):
        if method.name != "set_tokens":
            continue
        read = {node.attr for node in walk(method) if isinstance(node, ast.Attribute)}
        if "refresh_token" in read and not any(name.startswith("model_dump") for name in read):
            yield Finding(
                method,
                "From 2.4, tokens have `bound_issuer` and `bound_client_id`, which this does not save.",
                "Store the whole model.",
            )


@rule(
    "token-client-auth",
    before='import mcp.server.auth.provider\n\nassert reply["error"] == "unauthorized_client"',
    after='assert reply["error"] == "invalid_client"',
    severity=Severity.WARNING,
    history=History.FROM_V1,
)
def token_client_auth(program: Program) -> Iterator[Finding]:
    """The token endpoint answers a failed client authentication with `invalid_client`, not `unauthorized_client`."""
    for text in program.strings("unauthorized_client"):
        if isinstance(parent(text), ast.Compare):
            yield Finding(
                text, "v2 answers a failed client authentication with `invalid_client`.", "Compare with that too."
            )


@rule(
    "auth-handler-models",
    before="from mcp.server.auth.handlers.authorize import AnyUrlModel",
    after="from pydantic import AnyUrl, TypeAdapter",
)
def auth_handler_models(program: Program) -> Iterator[Finding]:
    """The wrapper models of the authorization handlers are gone, and with them `.root`."""
    yield from findings(program, "auth-handler-models")
    classes = (
        "mcp.server.auth.handlers.register.RegistrationRequest",
        "mcp.server.auth.handlers.token.TokenSuccessResponse",
        "mcp.server.auth.handlers.token.TokenRequest",
    )
    if not any("auth.handlers" in reference.path for reference in references(program)):
        return
    for access in accesses(program, "root", *classes):
        yield access.finding("On v2 this model has no `.root`.", "Use the model that it wrapped.")
