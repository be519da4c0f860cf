"""For code that hands on a request's whole `_meta`."""

from collections.abc import Mapping
from typing import Any


def wire_meta(meta: Mapping[str, Any]) -> dict[str, Any]:
    """A request's meta, with the keys that it has on the wire."""
    return {"progressToken" if key == "progress_token" else key: value for key, value in meta.items()}
