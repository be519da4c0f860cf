"""Following a relation as far as it goes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def closure(starts: Iterable[T], following: Callable[[T], Iterable[T]]) -> list[T]:
    """These and all that they lead to, each once, nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for item in found:
        for follower in following(item):
            if follower not in seen:
                seen.add(follower)
                found.append(follower)
    return found
