"""What reading a project's code says about how its server is started, and the data that running it gives."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

Answers = Mapping[Any, Any]
"""What a server said, by subject: a kind, such as `tool` or `call`, and a name."""
Difference = tuple[tuple[str, str], tuple[str | int, ...], Any, Any]
"""A subject, a path in it, and the old and the new value. `...` stands where a side has none."""


class Launch(NamedTuple):
    is_v1: bool
    serving: list[Path]
    """The modules that build a server, or import one that does."""
    runnable: list[Path]
    """Those of them that do something when run as a script."""
    objects: list[tuple[Path, str]]
    """The high-level servers that are a module's variable."""
    http_paths: list[str]
    sse_paths: list[str]
    variables: list[str]
    """The environment variables that it reads without a default."""
    variable_prefix: str
    """What its settings class puts before the name of a field, to get that of the variable."""
