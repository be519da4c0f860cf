"""For an OAuth callback that others call too, or that comes from outside the project."""

from collections.abc import Awaitable, Callable

from mcp.client.auth import AuthorizationCodeResult


def from_code_and_state(
    callback: Callable[[], Awaitable[tuple[str, str | None]]] | None,
) -> Callable[[], Awaitable[AuthorizationCodeResult]] | None:
    """Make a callback handler of a function that returns `(code, state)`."""
    if callback is None:
        return None

    async def handle() -> AuthorizationCodeResult:
        code, state = await callback()
        return AuthorizationCodeResult(code=code, state=state)

    return handle
