"""Regular expressions that cost nothing until they are used. Compiling them all would be a tenth of the start-up."""

from __future__ import annotations

import re
from typing import Any, AnyStr, cast


class _Uncompiled:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        method = vars(self)[name] = getattr(re.compile(self.pattern, self._flags), name)
        return method


def regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """As `re.compile`, for a module's constant. Only call its methods: `re` does not take it, and it is no match's `re`."""
    return cast("re.Pattern[AnyStr]", _Uncompiled(pattern, flags))
