import textwrap

import pytest

V1 = "from mcp.server.fastmcp import Context, FastMCP as Server\n"
V2 = "from mcp.server.mcpserver import Context, MCPServer as Server\n"
LOW = 'from mcp.server import Server\n\nserver = Server("s")\nstate = {}\n\n'
HEADERS = "ctx.request_context.request.headers"
STATE = "ctx.request_context.lifespan_context"
RULES = {"lifespan-once", "no-handshake", "session-id-header", "session-identity", "change-notifications"}


def server(body, setup="", head=V1, options=""):
    tool = f"@mcp.tool()\nasync def work(key: str, ctx: Context):\n{textwrap.indent(body, '    ')}"
    return f'{head}import logging\nCARTS = {{}}\n{setup}\nmcp = Server("s"{options})\n\n{tool}\n\nmcp.run("streamable-http")\n'


def with_lifespan(yielded, body, setup="", head=V1):
    setup += f"\nimport contextlib\n@contextlib.asynccontextmanager\nasync def life(server):\n    yield {yielded}"
    return server(body, setup, head, ", lifespan=life")


def watching(branch, test='message["method"] == "initialize"', head=V2):
    return server("pass", f"def watch(message):\n    if {test}:\n        {branch}", head)


VISIT = "class Visit:\n    user = None\n    def login(self, user):\n        self.user = user\n    def load(self):\n        self.table = {}"
SUBSCRIBE = LOW + "@server.subscribe_resource()\nasync def subscribe(uri):\n    state[str(uri)] = True\n\n"
ERRORS = {
    "keyed by session, in a port": ("session-identity", server("CARTS[ctx.session] = key", head=V2)),
    "keyed by header": ("session-id-header", server(f'CARTS[{HEADERS}["Mcp-Session-Id"]] = key', head=V2)),
    "header in a longer key": (
        "session-id-header",
        server(f'sid = {HEADERS}.get(NAME, "none")\nCARTS[f"{{sid}}:{{key}}"] = 1', 'NAME = "mcp-session-id"'),
    ),
    "header by the SDK's name": (
        "session-id-header",
        server(
            f"CARTS.get({HEADERS}.get(MCP_SESSION_ID_HEADER))",
            "from mcp.server.streamable_http import MCP_SESSION_ID_HEADER",
        ),
    ),
    "header through a context variable": (
        "session-id-header",
        server(
            "CARTS[current.get()] = key",
            'import contextvars\ncurrent = contextvars.ContextVar("a")\ndef note(scope):\n    current.set(dict(scope["headers"]).get(b"mcp-session-id").decode())',
        ),
    ),
    "stored in the lifespan": ("lifespan-once", with_lifespan("{}", f'{STATE}["user"] = key')),
    "added to a part of it": (
        "lifespan-once",
        with_lifespan('{"cart": []}', f'cart = {STATE}["cart"]\ncart.append(key)'),
    ),
    "an id for each session": ("lifespan-once", with_lifespan("uuid.uuid4()", f"CARTS[{STATE}] = key", "import uuid")),
    "stored by a method": ("lifespan-once", with_lifespan("Visit()", f"{STATE}.login(key)", VISIT)),
    "counted at initialize": ("no-handshake", watching("CARTS['n'] = 1")),
    "checked at initialize": (
        "no-handshake",
        watching("raise PermissionError", 'message.method == "initialize" and CARTS'),
    ),
    "after a guard": ("no-handshake", watching("return\n    CARTS['n'] = 1", 'message["method"] != "initialize"')),
    "among several methods": (
        "no-handshake",
        watching("CARTS['n'] = 1", 'message["method"] in ("initialize", "notifications/initialized")'),
    ),
    "work for subscribers": ("no-handshake", SUBSCRIBE + "def poll(uri):\n    if uri in state:\n        print(uri)\n"),
}
QUIET = {
    "a client of another protocol": server(
        "send('initialize')", "def send(method):\n    if method in ('shutdown', 'exit'):\n        return CARTS.clear()"
    ),
    "the session logged": server("logging.info(id(ctx.session))", head=V2),
    "the header logged": server(f'logging.info("%s", {HEADERS}.get("mcp-session-id"))'),
    "the header allowed": server("pass", 'EXPOSED = ["Mcp-Session-Id"]'),
    "the header of a response": server(
        "pass", 'def keep(response):\n    CARTS[response.headers["mcp-session-id"]] = 1'
    ),
    "a lifespan that yields nothing": with_lifespan("", "pass"),
    "a port that reads its lifespan": with_lifespan("{}", f"return {STATE}[key]", head=V2),
    "a port's cache": with_lifespan("Visit()", f"{STATE}.load()", VISIT, V2),
    "a port's database": with_lifespan("orm.Session()", f"{STATE}.add(key)", "import orm", V2),
    "its own protocol": watching('return {"serverInfo": {}}'),
    "another initialize": watching("CARTS['n'] = 1", 'message.step == "initialize"'),
    "both notifications": server(
        "await ctx.session.send_tool_list_changed()\nawait ctx.notify_tools_changed()", head=V2
    ),
}
WARNINGS = {
    "logged at initialize": watching("logging.info(message)"),
    "turned away without it": watching("CARTS['n'] = 1\n    else:\n        return Response(status=400)"),
    "subscriptions only noted": SUBSCRIBE,
}


def found(findings):
    return {(each.rule, each.severity) for each in findings if each.rule in RULES}


@pytest.mark.parametrize("shape", ERRORS)
def test_is_an_error_before_and_after_fix(shape, project):
    rule, source = ERRORS[shape]
    assert found(project.write({"server.py": source}).check()) == {(rule, "error")}
    project.fix()
    assert [each for each in project.check() if each.is_error and rule in (each.rule + each.message)]


@pytest.mark.parametrize("shape", QUIET)
def test_is_no_finding(shape, project):
    assert found(project.write({"server.py": QUIET[shape]}).check()) == set()


@pytest.mark.parametrize("shape", WARNINGS)
def test_is_only_a_warning(shape, project):
    assert found(project.write({"server.py": WARNINGS[shape]}).check()) == {("no-handshake", "warning")}


@pytest.mark.parametrize(
    ("body", "setup", "written"),
    [
        ("await ctx.session.send_resource_updated(key)", "", "await ctx.notify_resource_updated(key)"),
        (
            "session = ctx.request_context.session\nawait session.send_prompt_list_changed()",
            "",
            "await ctx.notify_prompts_changed()",
        ),
        (
            "await tell(ctx.session)",
            "async def tell(session):\n    await session.send_tool_list_changed()",
            'Server("s", subscriptions=change_bus)',
        ),
        ("await ctx.session.send_progress_notification(key, 1)", "", "key, 1, related_request_id=ctx.request_id"),
        (
            "await tell(ctx.session, key)",
            "async def tell(session, token):\n    await session.send_progress_notification(token, 1, total=2)",
            "session.report_progress(1, total=2)",
        ),
    ],
)
def test_notifications_are_rewritten(body, setup, written, project):
    assert project.write({"server.py": server(body, setup, V2)}).fix() == []
    assert written in project.read("server.py")


def test_progress_over_stdio_is_left_alone(project):
    source = server("await ctx.session.send_progress_notification(key, 1)", head=V2)
    assert project.write({"server.py": source.replace('"streamable-http"', "")}).check() == []


@pytest.mark.parametrize(
    ("sought", "is_found"),
    [("b'\"initialize\"'", True), ('b"initialize"', True), ("'\"initialize\"'", True), ("b'reinitialize'", False)],
)
def test_a_search_for_the_handshake_in_the_raw_body_is_named(project, sought, is_found):
    setup = f"def gate(body):\n    if {sought} in body:\n        raise PermissionError\n"
    found = project.write({"server.py": server("return key", setup)}).check()
    assert ("no-handshake" in [each.rule for each in found]) is is_found


@pytest.mark.parametrize(("transport", "count"), [("stdio", 1), ("streamable-http", 2)])
def test_the_lifespan_of_a_server_on_stdio_is_not_doubted_for_another_on_http(transport, count, project):
    local = f'local = Server("l", lifespan=life)\nlocal.run("{transport}")\n'
    found = project.write({"server.py": with_lifespan("{}", "pass") + local}).check()
    assert [each.rule for each in found].count("lifespan-once") == count
