"""What the evaluator has worked out, and how it deals with questions that lead back to themselves or on too far."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Hashable, Iterable
from itertools import filterfalse
from typing import TYPE_CHECKING, Any, TypeVar

from mcp_migrate.model.module import last_name, module_of
from mcp_migrate.model.values import (
    NOTHING,
    UNKNOWN,
    Collection,
    Method,
    Object,
    Row,
    Value,
    Values,
    is_vague,
    ordered,
    union,
    widened,
)

if TYPE_CHECKING:
    from mcp_migrate.model.model import Model

T = TypeVar("T")
NO_CYCLE = sys.maxsize
DEPTH_PER_STACK = 100


class Memory:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.budget = model.budget
        self._known: dict[Hashable, Values] = {}
        self._derived: dict[Hashable, Any] = {}
        self._open: dict[Hashable, int] = {}
        """The questions under way, each with how many others wait for it."""
        self._provisional: dict[Hashable, tuple[Values, int]] = {}
        """The answers that lean on an open question, each with the depth of that."""
        self._narrowest: set[Values] = set()
        self._cycle_depth = NO_CYCLE
        """Of the outermost open question that the present one has led back to."""

    def remembered(self, key: Hashable, compute: Callable[[], Values]) -> Values:
        known = self._known.get(key)
        if known is None:
            return self._work_out(key, lambda flow, key: compute())
        return known

    def is_settled(self, key: Hashable) -> bool:
        return key in self._known

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """For an answer that is built from values. It is kept unless it leans on a cycle that is still open."""
        if key in self._derived:
            return self._derived[key]  # type: ignore[no-any-return]
        outer_cycle = self._cycle_depth
        self._cycle_depth = NO_CYCLE
        result = compute()
        is_final = self._cycle_depth >= len(self._open)
        self._cycle_depth = min(outer_cycle, self._cycle_depth)
        if not is_final:
            if self.budget.reworks(self.budget.rework_per_search):
                return result
            self._note_cut(reversed(self._open))
        self._derived[key] = result
        return result

    def _work_out(self, key: Hashable, compute: Callable[[Any, Any], Values]) -> Values:
        """A question that leads back to itself gets nothing. Answers built on that last only until the cycle closes."""
        if key in self._open or key in self._provisional:
            so_far, head = self._provisional.get(key) or (NOTHING, self._open[key])
            self._cycle_depth = min(self._cycle_depth, head)
            return so_far
        depth = len(self._open)
        if depth >= self.budget.depth:
            self._note_cut(self._open)
            return UNKNOWN
        outer_cycle = self._cycle_depth
        provisional_before = len(self._provisional)
        self._cycle_depth = NO_CYCLE
        self._open[key] = depth
        try:
            result = compute(self, key) if (depth + 1) % DEPTH_PER_STACK else self._on_new_stack(key, compute)
        finally:
            del self._open[key]
        if len(result) > self.budget.width and result not in self._narrowest:
            result = self._narrower(result)
        result = ordered(result)
        if self._cycle_depth < depth:
            self._provisional[key] = result, self._cycle_depth
            self._cycle_depth = min(outer_cycle, self._cycle_depth)
            return result
        if len(self._provisional) > provisional_before:
            self._close_cycle(provisional_before)
        self._known[key] = result
        self._cycle_depth = outer_cycle
        return result

    def _on_new_stack(self, key: Hashable, compute: Callable[[Any, Any], Values]) -> Values:
        from mcp_migrate.model.stacks import on_new_stack

        return on_new_stack(lambda: compute(self, key))

    def _close_cycle(self, provisional_before: int) -> None:
        """Answers from inside it are worked out again, or else stand as incomplete."""
        while len(self._provisional) > provisional_before:
            key, (so_far, _) = self._provisional.popitem()
            if not self.budget.reworks():
                self._known[key] = ordered(so_far | UNKNOWN)
                self._note_cut([key])

    def _narrower(self, values: Values) -> Values:
        """Too many to carry on with. If giving up the details is not enough, what was made far from the library goes."""
        values = widened(values, self.model.library.tells_apart)
        if len(values) > self.budget.width and not self.model.is_small:
            kept = frozenset(filterfalse(self._is_made_far_away, values))
            if len(kept) < len(values):
                self._note_cut(reversed(self._open))
                values = kept | UNKNOWN
        self._narrowest.add(values)
        return values

    def _is_made_far_away(self, value: Value) -> bool:
        if isinstance(value, Method):
            return self._is_made_far_away(value.receiver)
        if isinstance(value, (Collection, Row)):
            held = value.items if isinstance(value, Collection) else union(value.columns)
            return all(is_vague(item) or self._is_made_far_away(item) for item in held)
        if isinstance(value, Object) and isinstance(value.cls, str) and self.model.library.owns(value.cls):
            return False
        place = (value.site or value.cls) if isinstance(value, Object) else getattr(value, "node", None)
        return isinstance(place, ast.AST) and not self.model.is_near(module_of(place))

    def _note_cut(self, questions: Iterable[Hashable]) -> None:
        asked = next((key for key in questions if isinstance(key, ast.expr)), None)
        if asked:
            self.budget.cut(module_of(asked), last_name(asked), asked)
