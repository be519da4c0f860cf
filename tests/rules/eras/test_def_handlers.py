import pytest

HEAD = 'from mcp.server.fastmcp import Context, FastMCP\n\nmcp = FastMCP("s")\n'
PORTED = 'from mcp.server.mcpserver import MCPServer\n\nmcp = MCPServer("s")\n'


def server(setup, body, signature="key: str"):
    return f"{HEAD}{setup}\n\n\n@mcp.tool()\ndef work({signature}):\n    {body}\n"


PURE = {
    "arithmetic": server("import math", "return math.sqrt(len(key))"),
    "a constant": server('import os\nNAME = os.getenv("NAME", "a").upper()', "return NAME + key"),
    "a table": server('UNITS = {"m": 1, "km": {"m": 1000}}', "return UNITS.get(key)"),
    "a table and a local list": server("UNITS = [1, 2]", "found = []\n    found.append(UNITS[0])\n    return found"),
    "a table of functions": server('import operator\nOPS = {"+": operator.add}', "return OPS[key](1, 2)"),
    "a pattern": server('import re\nWORD = re.compile("a+")', "return WORD.findall(key)"),
    "a logger": server("import logging\nlog = logging.getLogger(__name__)", "log.info(key)"),
    "a logger from a function": server(
        "import logging\ndef make():\n    return logging.getLogger('a')\nlog = make()", "log.info(key)"
    ),
    "the clock": server("from datetime import datetime, timezone", "return datetime.now(timezone.utc).isoformat()"),
    "a fetch": server("import requests", "return requests.get(key).text"),
    "a pure function": server("def twice(text):\n    return text * 2", "return twice(key)"),
    "an import inside": server("", "import json\n    return json.dumps(key)"),
    "a model": server(
        'from pydantic import BaseModel, Field\nclass Row(BaseModel):\n    name: str = Field(default="a")',
        "row = Row()\n    row.name = key\n    return row",
    ),
    "an enum": server('import enum\nclass Unit(enum.Enum):\n    M = "m"', "return Unit(key).name"),
    "an object of its own": server(
        "class Stack:\n    def __init__(self):\n        self.items = []\n    def push(self, item):\n        self.items.append(item)",
        "stack = Stack()\n    stack.push(key)\n    return stack.items",
    ),
    "an unused context": server("", "return key", "key: str, ctx: Context"),
    "its own error": server("from mcp.server.fastmcp.exceptions import ToolError", "raise ToolError(key)"),
    "content": server("from mcp.types import TextContent", 'return TextContent(type="text", text=key)'),
}
SHARING = {
    "a counter": server("count = 0", "global count\n    count += 1"),
    "an empty table": server("SEEN = {}", "return SEEN.get(key)"),
    "a table through an alias": server('STOCK = {"a": [1]}', "row = STOCK[key]\n    row.pop()"),
    "a table through a function": server("STOCK = [1]\ndef take(rows):\n    rows.pop()", "take(STOCK)"),
    "a table that others change": server("STOCK = [1]\nasync def empty():\n    STOCK.clear()", "return sum(STOCK)"),
    "a variable that others set": server("NAME = 'a'\ndef rename():\n    global NAME\n    NAME = 'b'", "return NAME"),
    "a class variable": server("class Ids:\n    last = 0", "Ids.last += 1"),
    "a list on a class": server(
        "class Log:\n    lines = []\n    def write(self, line):\n        self.lines.append(line)", "Log().write(key)"
    ),
    "a default argument": server("def keep(item, seen=[]):\n    seen.append(item)", "keep(key)"),
    "an iterator": server("import itertools\nIDS = itertools.count()", "return next(IDS)"),
    "a generator": server("IDS = (n for n in range(9))", "return next(IDS)"),
    "a cached object": server("import functools\n@functools.cache\ndef store():\n    return {}", "return store()"),
    "a path argument": server("from pathlib import Path", "key.touch()", "key: Path"),
    "a file": server("import os", "os.remove(key)"),
    "a log file": server("import logging", "logging.FileHandler(key)"),
    "the environment": server("import os", "os.environ[key] = key"),
    "an unknown library": server("import plotter", "return plotter.draw(key)"),
    "the lifespan": server("", "return ctx.request_context.lifespan_context", "ctx: Context"),
    "a precision": server("import decimal\ndecimal.getcontext().prec = 60", "return decimal.Decimal(key) / 3"),
}


@pytest.mark.parametrize("shape", PURE)
def test_a_pure_tool_is_left_alone(shape, project):
    assert project.write({"server.py": PURE[shape]}).fix() == []
    assert "\ndef work(" in project.read("server.py")
    assert "loop" not in project.read("server.py")


@pytest.mark.parametrize("shape", SHARING)
def test_a_tool_that_may_share_becomes_async(shape, project):
    assert project.write({"server.py": SHARING[shape]}).fix() == []
    assert "@mcp.tool()\nasync def work(" in project.read("server.py")


@pytest.mark.parametrize(
    ("settings", "body", "is_async"),
    [
        ("", "os.remove(key)", True),
        ("", "open(key).close()", False),
        ('[tool.ruff.lint]\nselect = ["E"]', "open(key).close()", True),
        ('[tool.ruff.lint]\nselect = ["ASYNC"]', "os.path.exists(key)", False),
        ('[tool.ruff.lint]\nselect = ["ALL"]\nignore = ["ASYNC"]', "open(key).close()", True),
        ('[tool.ruff.lint]\nselect = ["RUF"]', "os.remove(key)", True),
        ('[tool.ruff]\npreview = true\nlint.select = ["RUF"]', "os.remove(key)", False),
    ],
)
def test_the_linter_decides_between_async_and_a_decorator(settings, body, is_async, project):
    project.write({"server.py": server("import os", body), "pyproject.toml": settings}).fix()
    expected = "@mcp.tool()\nasync def work(" if is_async else "@mcp.tool()\n@on_event_loop\ndef work("
    assert expected in project.read("server.py")


@pytest.mark.parametrize(
    "test",
    [
        'from server import work\n\nwork("a")\n',
        'import server\n\ngetattr(server, "work")("a")\n',
        'import server\n\nfor name in dir(server):\n    getattr(server, name)("a")\n',
    ],
)
def test_a_tool_that_tests_call_stays_a_plain_function(test, project):
    source = server("import asyncio", "asyncio.get_running_loop()")
    assert project.write({"server.py": source, "test_server.py": test}).fix() == []
    assert "@register_on_loop(mcp.tool())\ndef work(" in project.read("server.py")


@pytest.mark.parametrize(
    "test",
    [
        'from server import mcp\n\nmcp._tool_manager.get_tool("work").fn("a")\n',
        "class Recorder:\n    def tool(self):\n        return self.keep\n",
        "def record(fake, keep):\n    fake.tool.return_value = keep\n",
    ],
)
def test_what_is_registered_stays_plain_where_tests_take_it_from_the_server(test, project):
    assert project.write({"server.py": SHARING["a counter"], "test_server.py": test}).fix() == []
    assert "@mcp.tool()\n@back_on_loop\ndef work(" in project.read("server.py")


def test_a_decorator_for_both_kinds_does_not_hide_a_def(project):
    decorator = """import os
def timed(tool):
    async def waiting(*args, **kwargs):
        return await tool(*args, **kwargs)
    def plain(*args, **kwargs):
        return tool(*args, **kwargs)
    return waiting if tool.is_async else plain"""
    project.write({"server.py": server(decorator, "os.remove(key)").replace("def work", "@timed\ndef work")}).fix()
    assert "@register_on_loop(mcp.tool())\n@timed\ndef work(" in project.read("server.py")


def test_a_decorator_of_its_own_that_registers_is_wrapped(project):
    source = server("import os\ndef tool():\n    return mcp.tool()", "return os.remove(key)")
    assert project.write({"server.py": source.replace("@mcp.tool", "@tool")}).fix() == []
    assert "return register_on_loop(mcp.tool())" in project.read("server.py")


@pytest.mark.parametrize(("options", "severity"), [("", "error"), (", check_same_thread=False", "warning")])
def test_a_port_with_a_connection_that_refuses_threads_has_an_error(options, severity, project):
    tool = f'import sqlite3\ndb = sqlite3.connect("a"{options})\n\n@mcp.tool()\ndef work():\n    db.execute("a")\n'
    (found,) = project.write({"server.py": PORTED + tool}).check()
    assert (found.rule, found.severity) == ("sync-thread", severity)


def test_one_registration_of_many_tools_is_wrapped_once(project):
    tools = "import os\n\ndef drop(path: str):\n    os.remove(path)\n\ndef make(path: str):\n    os.mkdir(path)\n"
    project.write({"server.py": f"{HEAD}{tools}\nfor tool in (drop, make):\n    mcp.add_tool(tool)\n"}).fix()
    assert "mcp.add_tool(on_event_loop(tool))" in project.read("server.py")
    assert "async def drop" not in project.read("server.py")


def test_a_port_hears_only_of_a_change_without_a_lock(project):
    tool = "\nimport threading\nSEEN = []\nlock = threading.Lock()\n\n@mcp.tool()\ndef work(key: str):\n    "
    assert project.write({"server.py": PORTED + tool + "with lock:\n        SEEN.append(key)\n"}).check() == []
    assert project.write({"server.py": PORTED + tool + "return open(key).read()\n"}).check() == []
    (found,) = project.write({"server.py": PORTED + tool + "SEEN.append(key)\n"}).check()
    assert (found.rule, found.severity, found.fix) == ("shared-state", "warning", "unsafe")
