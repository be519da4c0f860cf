"""Progress in steps, which `mcp.shared.progress` counted."""

from collections.abc import Generator
from contextlib import contextmanager
from typing import Any

from mcp.server import ServerRequestContext


class ProgressContext:
    """Reports progress in steps, where the SDK takes totals."""

    def __init__(self, ctx: ServerRequestContext[Any], total: float | None) -> None:
        """Start at zero. The client must have asked for progress."""
        if (ctx.meta or {}).get("progress_token") is None:
            message = "No progress token provided"
            raise ValueError(message)
        self.session = ctx.session
        self.total = total
        self.current = 0.0

    async def progress(self, amount: float, message: str | None = None) -> None:
        """Report one more step."""
        self.current += amount
        await self.session.report_progress(self.current, self.total, message)


@contextmanager
def progress(ctx: ServerRequestContext[Any], total: float | None = None) -> Generator[ProgressContext, None, None]:
    """Count the progress of a request."""
    yield ProgressContext(ctx, total)
