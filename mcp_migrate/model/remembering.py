"""Decorators that keep the answers to questions about a program."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

if TYPE_CHECKING:
    from mcp_migrate.model.model import Model

UNASKED = object()
P = ParamSpec("P")
T = TypeVar("T")
K = TypeVar("K")
M = TypeVar("M", bound="Model")


def remembered(question: Callable[Concatenate[M, P], T]) -> Callable[Concatenate[M, P], T]:
    """Keep a function's answers for as long as the program lives."""

    @wraps(question)
    def ask(model: M, /, *args: P.args, **kwargs: P.kwargs) -> T:
        answers = model.answers[question]
        key = (args, *kwargs.items()) if kwargs else args
        answer = answers.get(key, UNASKED)
        if answer is UNASKED:
            answer = answers[key] = question(model, *args, **kwargs)
        return answer  # type: ignore[no-any-return]

    return ask


def derived(question: Callable[[Model, K], T]) -> Callable[[Model, K], T]:
    """Like `remembered`, for a question that evaluation itself asks, perhaps in the middle of a cycle."""

    @wraps(question)
    def ask(model: Model, subject: K) -> T:
        return model.flow.once((question, subject), lambda: question(model, subject))

    return ask
