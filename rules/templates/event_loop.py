"""For `def` handlers that have to run one at a time, where they cannot become `async def`."""

from collections.abc import Awaitable, Callable
from functools import partial, wraps
from typing import Any, TypeVar

from anyio import from_thread

HandlerT = TypeVar("HandlerT", bound=Callable[..., Any])


def on_event_loop(function: Callable[..., Any]) -> Callable[..., Any]:
    """Run a handler on the event loop, not on the SDK's parallel threads."""

    @wraps(function)
    async def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        return await result if isinstance(result, Awaitable) else result

    return call


def back_on_loop(function: Callable[..., Any]) -> Callable[..., Any]:
    """Take a handler from the SDK's threads back to the event loop."""

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            from_thread.check_cancelled()
        except RuntimeError:  # It was called directly, and not on such a thread.
            return function(*args, **kwargs)
        return from_thread.run_sync(partial(function, *args, **kwargs))

    return call


def register_on_loop(register: Callable[..., Any]) -> Callable[[HandlerT], HandlerT]:
    """Register a handler to run on the event loop, and keep it a `def`."""

    def decorate(function: HandlerT) -> HandlerT:
        register(on_event_loop(function))
        return function

    return decorate
