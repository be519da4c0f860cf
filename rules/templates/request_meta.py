"""For code that hands on a request's whole `_meta`."""

from collections.abc import Mapping
from typing import Any, TypeAlias, cast

META: TypeAlias = Any
QUOTED_META: TypeAlias = Any
IS_SENT = True


def wire_meta(meta: Mapping[str, Any]) -> META:
    """A request's meta as on the wire, less what describes the connection."""
    own = ("protocolVersion", "clientInfo", "clientCapabilities", "logLevel")
    dropped = [f"io.modelcontextprotocol/{name}" for name in own]
    kept = {"progressToken" if key == "progress_token" else key: meta[key] for key in meta if key not in dropped}
    if IS_SENT:
        return cast(QUOTED_META, kept)
    else:  # noqa: RET505
        return kept
