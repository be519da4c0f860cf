"""Code that looks like something a rule knows, and is right as it stands. It gets no error, warning or edit."""

import textwrap

import pytest

V2_SERVER = "from mcp.server.mcpserver import Context, MCPServer\nmcp = MCPServer('a')\n"
V1_SERVER = "from mcp.server.fastmcp import Context, FastMCP\nmcp = FastMCP('a')\n"
RENAMES = {"fastmcp-class", "fastmcp-module", "mcp-error-name"}

ALREADY_RIGHT = {
    "standalone fastmcp": """
        from fastmcp import Context, FastMCP
        from mcp.types import TextContent
        mcp = FastMCP("a", "text", port=1)
        @mcp.tool()
        def tool(ctx: Context):
            mcp.get_context(), ctx.fastmcp, mcp.settings.port
            raise ValueError("no")
    """,
    "a module of the project named like the SDK's": """
        import mcp.types
        from own.mcp.server.fastmcp import FastMCP
        NAMES = ["mcp.json", "mcp.server.name", "mcp.shared.session"]
    """,
    "native v2 server": V2_SERVER
    + textwrap.dedent("""
        from mcp import MCPError
        from mcp.server.mcpserver.exceptions import ToolError
        from mcp.types import LATEST_PROTOCOL_VERSION, CallToolResult
        other = MCPServer()
        @mcp.tool()
        async def tool(ctx: Context[dict, None]):
            token = (ctx.request_context.meta or {}).get("progress_token"), dict(ctx.request_context.meta)
            result = await mcp.call_tool("tool", {})
            await ctx.info(data=result.model_dump())
            if token:
                raise MCPError(-32602, "bad")
            if result.is_error:
                raise ToolError("no")
            return CallToolResult(content=[], is_error=True)
        mcp.run("sse", port=mcp.settings.debug)
    """),
    "native v2 low-level server and client": """
        import httpx2
        from mcp import ClientSession, types
        from mcp.client.streamable_http import streamable_http_client
        from mcp.server import Server
        async def on_read(ctx, params: types.ReadResourceRequestParams):
            return types.TextResourceContents(uri=params.uri, text=params.uri.upper())
        server: Server[dict] = Server("a", version="1", on_read_resource=on_read)
        async def use(seconds):
            async with streamable_http_client("u", http_client=httpx2.AsyncClient(timeout=30)) as (read, write):
                session = ClientSession(read, write, read_timeout_seconds=seconds)
                await session.list_tools(params=None), await session.call_tool("a", {}, 5.0)
    """,
    "a fallback for releases before 1.30": """
        try:
            from mcp.server.stdio import stdio_server
        except ImportError:
            from mcp.server import stdio_server
    """,
    "a lookup that tries both spellings": """
        from mcp.types import Tool
        def field(model, *names):
            return next(getattr(model, name) for name in names if hasattr(model, name))
        def either(model, new, old):
            return getattr(model, new, None) or getattr(model, old, None)
        def schema(tool: Tool):
            return field(tool, "input_schema", "inputSchema"), either(tool, "input_schema", "inputSchema")
    """,
    "shim by import": """
        try:
            from mcp.server.mcpserver import MCPServer as Server
        except ImportError:
            from mcp.server.fastmcp import FastMCP as Server
        server = Server("a")
    """,
    "shim by flag": """
        try:
            from mcp import Client
            NEW = True
        except ImportError:
            NEW = False
        if not NEW:
            from mcp.client.streamable_http import streamablehttp_client
        async def use():
            if NEW:
                return Client("u")
            else:
                async with streamablehttp_client("u") as (read, write, _): ...
    """,
    "shim by probing the server": """
        from mcp.server import Server
        server = Server("a")
        if hasattr(server, "list_tools"):
            server.list_tools()(print)
        else:
            server.add_request_handler("tools/list", None, print)
    """,
    "both spellings of a field": """
        from mcp.types import CallToolResult, ServerNotification
        def failed(result: CallToolResult):
            return getattr(result, "is_error", None) or getattr(result, "isError", False)
        def inner(message: ServerNotification):
            return getattr(message, "root", message), message.root if hasattr(message, "root") else message
    """,
    "look-alike fields": """
        import argparse
        from dataclasses import dataclass
        from mcp.types import Tool
        from pydantic import BaseModel, RootModel
        @dataclass
        class Reply:
            isError: bool
        class Own(BaseModel):
            inputSchema: dict
        class Tape(RootModel): ...
        def use(reply: Reply, wire: dict, tool: Tool):
            own = Own(inputSchema=wire["inputSchema"])
            copy = Tool(name="a", inputSchema=own.inputSchema).model_dump(by_alias=True)
            for tool in [own]:
                print(tool.inputSchema, own.model_dump(), Tape({}).root, copy["inputSchema"])
            return reply.isError, argparse.Namespace().mimeType, {"isError": True}.get("isError")
    """,
    "httpx that never meets the SDK": """
        import httpx
        from mcp.client.sse import sse_client
        async def fetch():
            try:
                return await httpx.AsyncClient(auth=httpx.BasicAuth("a", "b")).get("u")
            except httpx.ConnectError:
                return None
        def connect():
            return sse_client("u", timeout=5)
    """,
    "another class's methods of the same names": """
        from mcp import ClientSession
        from mcp.server import Server
        class Catalogue:
            request_handlers = {}
            def list_tools(self, cursor=None): ...
            def get_server_capabilities(self): ...
            def call_tool(self): ...
        catalogue = Catalogue()
        catalogue.list_tools("2"), catalogue.get_server_capabilities(), catalogue.call_tool(), catalogue.request_handlers
    """,
}

ONLY_THE_RENAME = {
    "a model that keeps the SDK's types private": """
        from mcp.types import Tool
        from pydantic import BaseModel
        class Link(BaseModel):
            _tools: list[Tool] = []
        Link().model_dump()
    """,
    "timeouts of the project's own": """
        from mcp import ClientSession
        ClientSession(1, 2)
        assert "Timed out while waiting for the video" in log
        raise TimeoutError("Timed out while waiting")
    """,
    "SDK types that no schema publishes": """
        from mcp.types import CallToolResult, TextContent, Tool
        def describe(tool: Tool): ...
        @mcp.tool()
        async def result(ctx: Context) -> CallToolResult: ...
        @mcp.tool()
        async def blocks() -> list[TextContent]: ...
    """,
    "a plain server": """
        @mcp.tool()
        async def add(a: int, ctx: Context) -> int:
            await ctx.info("adding")
            return a + 1
        @mcp.resource("sum://{number}")
        def sheet(number: str) -> str:
            seen = []
            seen.append(number)
            return number
        mcp.run("streamable-http")
    """,
    "errors that never leave a tool": """
        from mcp.server.fastmcp.exceptions import ToolError
        def parse(text):
            raise ValueError("not a number")
        def main():
            raise SystemExit("bad arguments")
        @mcp.tool()
        def caught(text: str):
            try:
                return parse(text)
            except ValueError as error:
                raise ToolError(str(error))
        @mcp.tool()
        def answered(text: str):
            try:
                return parse(text)
            except Exception as error:
                return str(error)
        @mcp.tool()
        def wordless():
            raise NotImplementedError
    """,
    "a connection that is only used on the loop": """
        import asyncio, sqlite3
        db = "notes.db"
        shared = sqlite3.connect(db)
        @mcp.tool()
        async def on_the_loop():
            asyncio.get_running_loop()
            return shared.execute("select 1").fetchone()
    """,
    "settings and members that are not the SDK's": """
        import multiprocessing
        from types import SimpleNamespace
        settings = SimpleNamespace(port=1, host="h")
        class Api:
            client_id = "a"
            def get_context(self): ...
        print(settings.port, mcp.settings.debug, Api().client_id, Api().get_context(), multiprocessing.get_context())
    """,
    "its own codes and URIs": """
        from mcp import McpError
        from mcp.types import Resource, TextContent
        def status(response, error: McpError):
            return response.status_code == 408, response.code == 408, error.error.code == -32602
        def name(resource: Resource):
            return str(resource.uri).split("/"), f"{resource.uri}", Resource(name="a", uri=resource.uri)
        TextContent(type="text", text="a").model_dump()
    """,
}


@pytest.mark.parametrize("name", ALREADY_RIGHT)
def test_right_code_is_left_alone(name, project):
    before = project.write({"app.py": textwrap.dedent(ALREADY_RIGHT[name])}).snapshot()
    assert project.check() == []
    project.fix()
    assert project.snapshot() == before


@pytest.mark.parametrize("name", ONLY_THE_RENAME)
def test_v1_code_that_needs_only_the_rename(name, project):
    text = V1_SERVER + textwrap.dedent(ONLY_THE_RENAME[name])
    assert {each.rule for each in project.write({"app.py": text}).check()} <= RENAMES
    assert project.fix() == []
    assert project.read("app.py") == text.replace("fastmcp", "mcpserver").replace("FastMCP", "MCPServer").replace(
        "McpE", "MCPE"
    )
