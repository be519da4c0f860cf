import textwrap

import pytest

FORM = "from pydantic import BaseModel\n\n\nclass Sure(BaseModel):\n    sure: bool\n\n\n"
V1 = f'from mcp.server.fastmcp import Context, FastMCP\n{FORM}mcp = FastMCP("s")\n'
V2 = f'from mcp.server.mcpserver import Context, MCPServer\n{FORM}mcp = MCPServer("s")\n'
ASK = 'reply = await ctx.elicit(f"Drop {key}?", Sure)'


def server(body, setup="", head=V1):
    body = textwrap.indent(body.replace("ASK", ASK), "    ")
    return f"{head}ROWS = {{}}\n{setup}\n\n\n@mcp.tool()\nasync def drop(key: str, ctx: Context):\n{body}\n    return key\n"


def wrapped(inner):
    setup = f"import functools\ndef audited(tool):\n    @functools.wraps(tool)\n    async def call(*args, **kwargs):\n        {inner}\n    return call"
    return server("ASK", setup).replace("async def drop", "@audited\nasync def drop")


ONLY_READING = {
    "a look-up": server("if key not in ROWS:\n    return 'none'\nASK"),
    "a change afterwards": server("if ROWS:\n    ASK\ndel ROWS[key]"),
    "a change in a branch that returns": server("if key == 'all':\n    ROWS.clear()\n    return key\nASK"),
    "a change in the other branch": server("if key == 'all':\n    ROWS.clear()\nelse:\n    ASK"),
    "the answer stored": server("ROWS[key] = await ctx.elicit('Sure?', Sure)"),
    "a local list": server("names = []\nfor name in ROWS:\n    names.append(name)\nASK"),
    "a file's data": server("rows = json.loads(key) if key else {}\nrows.update(ROWS)\nASK", "import json"),
    "a file read": server("with open(key) as file:\n    size = len(file.read())\nASK"),
    "a path": server("if (ROOT / key).resolve().exists():\n    ASK", "from pathlib import Path\nROOT = Path('a')"),
    "a query": server("db.execute('SELECT 1').fetchone()\nASK", "import sqlite3\ndb = sqlite3.connect('a')"),
    "a GET": server("async with httpx.AsyncClient() as web:\n    (await web.get(key)).json()\nASK", "import httpx"),
    "logging": server("logging.info(key)\nawait ctx.info(key)\nASK", "import logging"),
    "a notification": server("await ctx.session.send_tool_list_changed()\nASK"),
    "a stopwatch": server("start = time.time()\nASK\nprint(time.time() - start)", "import time"),
    "a method that reads": server(
        "if store.has(key):\n    ASK",
        "class Store:\n    def has(self, key):\n        return key in ROWS\nstore = Store()",
    ),
    "a lazy global": server(
        "table()\nASK",
        "cached = None\ndef table():\n    global cached\n    if cached is None:\n        cached = {}\n    return cached",
    ),
    "two in a row": server("ASK\nif reply.action != 'accept':\n    return 'no'\nawait ctx.elicit('Really?', Sure)"),
    "a timeout": server("await asyncio.wait_for(ctx.elicit('Sure?', Sure), 9)", "import asyncio"),
    "a decorator that logs": wrapped("print(tool)\n        return await tool(*args, **kwargs)"),
    "a decorator that counts afterwards": wrapped(
        "result = await tool(*args, **kwargs)\n        ROWS['n'] = 1\n        return result"
    ),
    "a table of steps": server(
        "await STEPS[key](ctx, key)", f"async def step(ctx, key):\n    {ASK}\nSTEPS = {{'a': step}}"
    ),
    "a method of what the lifespan yielded": server(
        "if ctx.request_context.lifespan_context.has(key):\n    ASK",
        "class Store:\n    def has(self, key):\n        return key in ROWS",
    ),
    "the context from the server": server("await mcp.get_context().elicit('Sure?', Sure)"),
    "a port": server("if ROWS:\n    ASK", head=V2),
}
NOT_REPEATABLE = {
    "a change": server("ROWS[key] = 1\nASK"),
    "a change through an alias": server("row = ROWS[key]\nrow.append(1)\nASK"),
    "a change to what a table holds": server("both = {'a': ROWS}\nboth['a'].clear()\nASK"),
    "a change in a function": server("note(ROWS)\nASK", "def note(rows):\n    rows['a'] = 1"),
    "a change in the question": server("await ctx.elicit(ROWS.pop(key), Sure)"),
    "a list that grows in place": server("rows = ROWS[key]\nrows += [1]\nASK"),
    "a counter": server("global calls\ncalls += 1\nASK", "calls = 0"),
    "an iterator": server("number = next(IDS)\nASK", "import itertools\nIDS = itertools.count()"),
    "a change between two": server("ASK\nROWS[key] = 1\nawait ctx.elicit('Really?', Sure)"),
    "a change in an earlier turn": server("for key in list(ROWS):\n    ASK\n    del ROWS[key]"),
    "a change before continue": server(
        "for key in list(ROWS):\n    if key:\n        del ROWS[key]\n        continue\n    ASK"
    ),
    "a change in finally": server("try:\n    ASK\nfinally:\n    ROWS.clear()"),
    "a change before a failure": server("try:\n    ROWS[key] += 1\nexcept KeyError:\n    ASK"),
    "a file written": server("with open(key, 'a') as file:\n    file.write(key)\nASK"),
    "a file moved": server("Path(key).replace('b')\nASK", "from pathlib import Path"),
    "an insert": server("db.execute('insert into t values (1)')\nASK", "import sqlite3\ndb = sqlite3.connect('a')"),
    "a POST": server("httpx.post(key)\nASK", "import httpx"),
    "an unknown library": server("bank.reserve(key)\nASK", "import bank"),
    "a function handed on": server("list(map(os.remove, ROWS))\nASK", "import os"),
    "a queue": server("await jobs.get()\nASK", "import asyncio\njobs = asyncio.Queue()"),
    "a constructor that writes": server(
        "Hold(key)\nASK", "class Hold:\n    def __init__(self, key):\n        ROWS[key] = self"
    ),
    "a library's constructor": server("Hold(key)\nASK", "import bank\nclass Hold(bank.Payment):\n    pass"),
    "a context manager that writes": server(
        "with Held():\n    ASK",
        "class Held:\n    def __enter__(self):\n        pass\n    def __exit__(self, *error):\n        ROWS.clear()",
    ),
    "a question that differs": server("key = uuid.uuid4().hex\nASK", "import uuid"),
    "a tool that is looked up by name": server(
        "await globals()[key](ctx, key)", f"async def step(ctx: Context, key):\n    {ASK}"
    ),
    "a second caller that is looked up by name": server(
        "await confirm(ctx, key)",
        f"async def confirm(ctx, key):\n    {ASK}\nasync def step(ctx):\n    ROWS.clear()\n    await confirm(ctx, 'a')",
    ),
    "a call through the server": server(
        "ASK", "@mcp.tool()\nasync def both():\n    ROWS.clear()\n    await mcp.call_tool('drop', {})"
    ),
    "a server that counts calls": server("ASK").replace(
        'mcp = FastMCP("s")',
        "class Metered(FastMCP):\n    async def call_tool(self, *args, **kwargs):\n        ROWS['n'] += 1\n"
        '        return await super().call_tool(*args, **kwargs)\nmcp = Metered("s")',
    ),
    "a task": server("asyncio.create_task(ctx.elicit('Sure?', Sure))", "import asyncio"),
    "a task group": server("async with asyncio.TaskGroup():\n    ASK", "import asyncio"),
    "all exceptions suppressed": server("with contextlib.suppress(BaseException):\n    ASK", "import contextlib"),
    "a return in finally": server("try:\n    ASK\nfinally:\n    return 'done'"),
    "a decorator that counts first": wrapped("ROWS['n'] = 1\n        return await tool(*args, **kwargs)"),
    "a port": server("ROWS[key] = 1\nASK", head=V2),
}


def left(findings):
    return [(each.rule, each.severity) for each in findings if each.rule in ("no-back-channel", "todo")]


@pytest.mark.parametrize("shape", ONLY_READING)
def test_is_rewritten_after_code_that_only_reads(shape, project):
    assert left(project.write({"server.py": ONLY_READING[shape]}).fix()) == []
    assert project.read("server.py").count("ask_user(") > 1
    assert project.read("server.py").count("mcp.middleware.append(ask_in_rounds)") == 1


@pytest.mark.parametrize("shape", NOT_REPEATABLE)
def test_stays_an_error_where_a_second_run_could_harm(shape, project):
    assert left(project.write({"server.py": NOT_REPEATABLE[shape]}).fix()) == [("no-back-channel", "error")]
    assert "ctx.elicit(" in project.read("server.py")
    assert left(project.check()) == [("no-back-channel", "error")]


def test_a_costly_listing_does_not_hold_back_a_low_level_question(project):
    source = """\
import registry
from mcp.server import Server

server = Server("s")

@server.list_tools()
async def tools():
    return registry.fetch()

@server.call_tool()
async def call(name, arguments):
    await server.request_context.session.list_roots()
    return []
"""
    assert left(project.write({"server.py": source}).fix()) == []
    assert "await ask_roots(ctx.session)" in project.read("server.py")


def test_a_split_tool_is_fixed_by_the_next_run(project):
    project.write({"server.py": server("ROWS[key] = 1\nif ROWS:\n    ASK")}).fix(todo=True)
    assert "todo[no-back-channel]" in project.read("server.py")
    project.write({"server.py": project.read("server.py").replace("    ROWS[key] = 1\n", "")})
    assert project.fix() == []
    assert "todo" not in project.read("server.py")


def test_a_later_question_uses_the_helpers_that_are_there(project):
    project.write({"server.py": ONLY_READING["a look-up"]}).fix()
    more = "\n\n@mcp.tool()\nasync def more(ctx: Context):\n    return await ctx.elicit('More?', Sure)\n"
    assert project.write({"server.py": project.read("server.py") + more}).fix() == []
    for once in ("def ask_user", "class InputNeeded", "middleware.append"):
        assert project.read("server.py").count(once) == 1


def test_no_guess_turns_the_end_of_a_round_into_an_error(project):
    project.write({"server.py": ONLY_READING["a look-up"]}).fix(unsafe_fixes=True)
    assert "class InputNeeded(BaseException):" in project.read("server.py")


def test_one_careless_caller_holds_back_a_shared_question(project):
    setup = f"async def confirm(ctx, key):\n    {ASK}\n\n@mcp.tool()\nasync def safe(ctx: Context):\n    await confirm(ctx, 'a')"
    (found,) = project.write({"server.py": server("ROWS.clear()\nawait confirm(ctx, key)", setup)}).fix()
    assert "`ROWS.clear(...)` in `drop`" in found.message


def test_an_opening_question_becomes_a_parameter(project):
    assert project.write({"server.py": server("ASK", head=V2)}).fix() == []
    assert 'def ask_drop(key: str) -> Elicit[Sure]:\n    return Elicit(f"Drop {key}?", Sure)' in project.read(
        "server.py"
    )
    assert "key: str, reply: Annotated[ElicitationResult[Sure], Resolve(ask_drop)]" in project.read("server.py")


@pytest.mark.parametrize(
    "body",
    [
        "if ctx.session.can_send_request:\n    ASK",
        "if ctx.protocol_version < '2026':\n    ASK",
        "from mcp.shared.exceptions import NoBackChannelError\ntry:\n    ASK\nexcept NoBackChannelError:\n    return 'no'",
    ],
)
def test_a_port_that_minds_the_protocol_is_left_alone(body, project):
    assert project.write({"server.py": server(body, head=V2)}).check() == []


def test_a_question_that_nothing_can_reach_is_no_finding(project):
    unused = f"def serve():\n    async def unused(ctx: Context, key):\n        {ASK}\n"
    assert project.write({"server.py": V2 + unused}).check() == []


def test_report_names_the_key_for_several_workers(project):
    project.write({"server.py": server("ASK") + 'mcp.run("streamable-http")\n'})
    assert "request-state-key" in project.run("report").stdout
    project.write({"server.py": server("ASK") + "mcp.run()\n"})
    assert "request-state-key" not in project.run("report").stdout
