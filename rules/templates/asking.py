"""For questions to the client that `Resolve` cannot ask: in shared functions, in branches, and on low-level servers."""

import json
from collections.abc import Awaitable
from contextvars import ContextVar
from hashlib import sha256
from typing import Any
from unittest.mock import ANY

from mcp import MCPError
from mcp.server import ServerRequestContext
from mcp.server.context import CallNext, HandlerResult
from mcp.server.elicitation import (
    AcceptedElicitation,
    CancelledElicitation,
    DeclinedElicitation,
    ElicitationResult,
    ElicitSchemaModelT,
    render_elicitation_schema,
)
from mcp.server.mcpserver import Context
from mcp.server.session import ServerSession
from mcp.types import (
    METHOD_NOT_FOUND,
    CreateMessageRequest,
    CreateMessageRequestParams,
    CreateMessageResult,
    ElicitRequest,
    ElicitRequestFormParams,
    ElicitResult,
    InputRequest,
    InputRequiredResult,
    ListRootsRequest,
    ListRootsResult,
    RequestId,
    SamplingMessage,
)
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

# The SDK's own calls, with their arguments spelt as the project spelt them, so that its mocks see no difference.
ELICIT: Awaitable[ElicitationResult[Any]] = ANY
ELICIT_FORM: Awaitable[ElicitResult] = ANY
CREATE_MESSAGE: Awaitable[CreateMessageResult] = ANY

current_round: ContextVar[tuple[ServerRequestContext[Any, Any], dict[str, Any]]] = ContextVar("current_round")  # shared


class InputNeeded(BaseException):  # shared
    """Ends a round. Being no `Exception`, it is not taken for a refusal."""


async def ask_in_rounds(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:  # shared
    """Serve 2026-07-28 clients, which answer by repeating their call."""
    if ctx.protocol_version not in MODERN_PROTOCOL_VERSIONS:
        return await call_next(ctx)
    token = current_round.set((ctx, {}))
    try:
        return await call_next(ctx)
    except InputNeeded as needed:
        question: InputRequiredResult = needed.args[0]
        return question
    finally:
        current_round.reset(token)


def answer_to(request: InputRequest, capability: str) -> dict[str, Any]:  # shared
    """The answer to this request. Without one, the handler runs again."""
    ctx, answers = current_round.get()
    if getattr(ctx.session.client_capabilities, capability, None) is None:
        raise MCPError(METHOD_NOT_FOUND, f"{capability.capitalize()} not supported")
    params = ctx.params or {}
    known: dict[str, dict[str, Any]] = json.loads(params.get("requestState") or "{}")
    known.update(params.get("inputResponses") or {})
    digest = sha256(request.model_dump_json().encode()).hexdigest()
    key = f"{len(answers)}-{digest}"
    if key not in known:
        state = json.dumps(answers) if answers else None
        result = InputRequiredResult(input_requests={key: request}, request_state=state)
        end_of_round: BaseException = InputNeeded(result)
        raise end_of_round
    answers[key] = known[key]
    return known[key]


async def ask_user(
    ctx: Context[Any, Any], message: str, schema: type[ElicitSchemaModelT]
) -> ElicitationResult[ElicitSchemaModelT]:
    """Elicit from any client. Earlier code may rerun, so must only read."""
    if not current_round.get(None):
        return await ELICIT
    form = render_elicitation_schema(schema)
    params = ElicitRequestFormParams(message=message, requested_schema=form)
    answer = answer_to(ElicitRequest(params=params), "elicitation")
    if answer["action"] == "accept":
        return AcceptedElicitation(data=schema.model_validate(answer.get("content")))
    if answer["action"] == "decline":
        return DeclinedElicitation()
    return CancelledElicitation()


async def ask_form(session: ServerSession, message: str, requested_schema: dict[str, Any]) -> ElicitResult:
    """Elicit from any client. Earlier code may rerun, so must only read."""
    if not current_round.get(None):
        return await ELICIT_FORM
    params = ElicitRequestFormParams(message=message, requested_schema=requested_schema)
    answer = answer_to(ElicitRequest(params=params), "elicitation")
    return ElicitResult.model_validate(answer)


async def ask_related_form(
    session: ServerSession,
    message: str,
    requested_schema: dict[str, Any],
    related_request_id: RequestId | None = None,
) -> ElicitResult:
    """Elicit from any client. Earlier code may rerun, so must only read."""
    if not current_round.get(None):
        return await ELICIT_FORM
    params = ElicitRequestFormParams(message=message, requested_schema=requested_schema)
    answer = answer_to(ElicitRequest(params=params), "elicitation")
    return ElicitResult.model_validate(answer)


async def ask_model(session: ServerSession, messages: list[SamplingMessage], **options: Any) -> CreateMessageResult:
    """Sample from any client. Earlier code may rerun, so must only read."""
    if not current_round.get(None):
        return await CREATE_MESSAGE
    params = CreateMessageRequestParams(messages=messages, **options)
    answer = answer_to(CreateMessageRequest(params=params), "sampling")
    return CreateMessageResult.model_validate(answer)


async def ask_roots(session: ServerSession) -> ListRootsResult:
    """Get any client's roots. Earlier code may rerun, so must only read."""
    if not current_round.get(None):
        return await session.list_roots()
    return ListRootsResult.model_validate(answer_to(ListRootsRequest(), "roots"))
