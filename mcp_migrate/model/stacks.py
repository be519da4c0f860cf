"""Recursing further than one stack allows."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


def on_new_stack(compute: Callable[[], T]) -> T:
    """Run it on a thread, and wait. An executor's thread would hold up the exit after an interrupt."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(compute())
        except BaseException as error:
            future.set_exception(error)

    thread = Thread(target=run, daemon=True)
    thread.start()
    thread.join()
    return future.result()
