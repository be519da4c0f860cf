"""Fields, errors and timeouts, whichever major is installed."""

from datetime import timedelta
from typing import Any

from pydantic import BaseModel, create_model
from pydantic.alias_generators import to_snake

from .compat import (
    CLIENT_ID,
    CONTEXT_SERVER,
    MCP_V2,
    ROOT,
    _Dynamic,
    _McpError,
    _types,
)

_REQUIRED: Any = object()


def field_name(name: str) -> str:
    """Spell a field of v1 as the installed SDK does."""
    if CONTEXT_SERVER:
        if MCP_V2 and name.endswith("fastmcp"):
            return name.replace("fastmcp", "mcp_server")
    return to_snake(name) if MCP_V2 else name


def sdk_field(value: object, name: str, default: object = _REQUIRED) -> _Dynamic:
    """Read a field by its name on v1."""
    if MCP_V2 and isinstance(value, BaseModel) and not hasattr(value, name):
        if ROOT:
            if name == "root":
                return value
        if CLIENT_ID:
            if name == "client_id":
                return (sdk_field(value, "request_context").meta or {}).get(name)
        name = field_name(name)
    return getattr(value, name) if default is _REQUIRED else getattr(value, name, default)


def has_field(value: object, name: str) -> bool:
    """Test for a field by its name on v1."""
    missing = object()
    return sdk_field(value, name, missing) is not missing


def set_field(value: object, name: str, new: object) -> None:
    """Assign a field by its name on v1."""
    is_renamed = isinstance(value, BaseModel) and not hasattr(value, name)
    setattr(value, field_name(name) if is_renamed else name, new)


_Meta: Any = create_model("Meta", __config__={"extra": "allow"}, progressToken=(Any, None))


def sdk_meta(meta: object) -> _Dynamic:
    """Give a request's `meta` the attributes that it has on v1."""
    if not isinstance(meta, dict):
        return meta
    own = ("protocolVersion", "clientInfo", "clientCapabilities", "logLevel")
    dropped = ["progress_token", *(f"io.modelcontextprotocol/{name}" for name in own)]
    extra = {key: value for key, value in meta.items() if key not in dropped}
    return _Meta(progressToken=meta.get("progress_token"), **extra)


def sdk_union(union: object) -> _Dynamic:
    """Make a union of messages callable and parsable, as on v1."""
    return _Union(union) if MCP_V2 else union


class _Union:
    def __init__(self, union: object) -> None:
        name = next(name for name, value in vars(_types).items() if value is union)
        adapter = getattr(_types, f"{to_snake(name)}_adapter")
        self.model_validate = adapter.validate_python
        self.model_validate_json = adapter.validate_json

    def __call__(self, root: object) -> object:
        return root


def error_args(error: _Dynamic) -> tuple[Any, ...]:
    """Turn an `ErrorData` into the arguments of the SDK's exception."""
    return (error.code, error.message, error.data) if MCP_V2 else (error,)


def mcp_error(error: _Dynamic) -> _Dynamic:
    """Make the SDK's exception from an `ErrorData`."""
    return _McpError(*error_args(error))


def sdk_timeout(timeout: timedelta | float | None) -> _Dynamic:
    """Convert a timeout to what the installed SDK takes."""
    return _seconds(timeout) if MCP_V2 else timeout


def as_timedelta(timeout: timedelta | float) -> timedelta:
    """Give a timeout that was read from the SDK as v1 holds it."""
    return timeout if isinstance(timeout, timedelta) else timedelta(seconds=timeout)


def _seconds(timeout: timedelta | float | None) -> float | None:
    return timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
