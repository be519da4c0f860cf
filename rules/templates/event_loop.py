"""For `def` handlers that have to run one at a time, where they cannot become `async def`."""

from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any, TypeVar

HandlerT = TypeVar("HandlerT", bound=Callable[..., Any])


def on_event_loop(function: Callable[..., Any]) -> Callable[..., Any]:
    """Run a handler on the event loop, where the SDK would use parallel threads."""

    @wraps(function)
    async def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        return await result if isinstance(result, Awaitable) else result

    return call


def register_on_loop(register: Callable[..., Any]) -> Callable[[HandlerT], HandlerT]:
    """Register a handler to run on the event loop, and keep it a plain function."""

    def decorate(function: HandlerT) -> HandlerT:
        register(on_event_loop(function))
        return function

    return decorate
