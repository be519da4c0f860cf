"""The errors that v1 code gives on the real v2 lead to their rules."""

import anyio
import pytest
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.mcpserver import MCPServer
from pydantic import AnyUrl

from mcp_migrate.cli.knowledge import knowledge
from mcp_migrate.verify.trial import rule_with_symptom


def divide(by: int) -> float:
    return 1 / by


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("import mcp.server.fastmcp", "fastmcp-module"),
        ("from mcp.server import FastMCP", "fastmcp-class"),
        ("from mcp import McpError", "mcp-error-name"),
        ("from mcp.client.streamable_http import streamablehttp_client", "streamablehttp-client"),
        ("from mcp.shared.memory import create_connected_server_and_client_session", "connected-session"),
        ("from mcp.shared.context import RequestContext", "request-context-type"),
        ("import mcp.client.websocket", "websocket"),
        ("MCPError(types.ErrorData(code=1, message='m'))", "mcp-error-ctor"),
        ("MCPServer('s', port=1)", "ctor-transport"),
        ("server.settings.port = 1", "settings-fields"),
        ("server.get_context()", "get-context"),
        ("server._mcp_server", "private-lowlevel"),
        ("anyio.run(server.call_tool, 'divide', {'by': 1})[0]", "direct-call-tool"),
        ("anyio.run(server.call_tool, 'divide', {'by': 0})", "tool-exception-text"),
        ("Server('s').list_tools()", "lowlevel-decorators"),
        ("Server('s').request_handlers", "handler-dicts"),
        ("types.Tool(name='t', input_schema={}).inputSchema", "camel-attribute"),
        ("types.PingRequest().root", "root-model"),
        ("types.Resource(name='r', uri=AnyUrl('a://b'))", "uri-argument"),
        ("types.Tool(name='t', input_schema={}).colour", ""),
        ("divide(0)", ""),
    ],
)
def test_an_error_leads_to_its_rule(code, rule):
    server = MCPServer("s")
    server.add_tool(divide)
    names = {"anyio": anyio, "types": types, "server": server}
    names |= {known.__name__: known for known in (MCPError, MCPServer, Server, AnyUrl, divide)}
    with pytest.raises(Exception) as caught:
        exec(code, names)
    found = {rule_with_symptom(knowledge(), line) for line in caught.exconly().splitlines()}
    assert max(found) == rule
