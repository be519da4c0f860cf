import ast

import pytest

V1 = {"requirements.txt": "mcp<2\n"}
IMPORT = "from mcp.client.streamable_http import streamablehttp_client\n\n"
LINK = (
    IMPORT
    + "async def link():\n    async with streamablehttp_client('u', headers={}) as (read, write, _):\n        pass\n"
)
SSE = "from mcp.types import ImageContent\nfrom mcp.client.sse import sse_client\n\nsse_client('u')\n"
CONNECT = "from mcp.shared.memory import create_connected_server_and_client_session as connect\n\n"


def everything(project):
    return "\n".join(data.decode() for name, data in project.snapshot().items() if name.endswith(".py"))


def patching(check):
    return (
        f"from unittest.mock import patch\n\n@patch('link.streamablehttp_client')\ndef test_link(mock):\n    {check}\n"
    )


def test_a_patch_follows_the_call_where_no_argument_is_checked(project):
    assert project.write({**V1, "link.py": LINK, "test_link.py": patching("mock.assert_called_once()")}).fix() == []
    assert "streamablehttp_client" not in everything(project)
    assert "link.streamable_http_client" in project.read("test_link.py")
    assert "*_" in project.read("link.py")


def test_a_call_whose_arguments_a_test_checks_keeps_them(project):
    test = patching("mock.assert_called_with('u', headers={})")
    assert project.write({**V1, "link.py": LINK, "other.py": LINK, "test_link.py": test}).fix() == []
    assert project.read("test_link.py") == test
    assert "streamablehttp_client('u', headers={})" in project.read("link.py")
    assert "streamablehttp_client(" not in project.read("other.py")
    assert "session_id" not in everything(project)
    assert "timedelta" not in everything(project)


def test_the_event_limit_is_raised_outside_tests(project):
    project.write({**V1, "link.py": LINK, "test_link.py": LINK}).fix()
    assert "max_sse_event_size=64 * 1024 * 1024" in project.read("link.py")
    assert "max_sse_event_size" not in project.read("test_link.py")


@pytest.mark.parametrize(("python", "floor", "left"), [("3.11", "2.4", []), ("3.10", "2.3", ["sse-event-cap"])])
def test_the_sse_clients_limit_is_raised_where_2_4_installs(project, python, floor, left):
    manifest = f'[project]\nname = "a"\nversion = "1"\nrequires-python = ">={python}"\ndependencies = ["mcp<2"]\n'
    assert [each.rule for each in project.write({"pyproject.toml": manifest, "link.py": SSE}).fix()] == left
    assert f"mcp>={floor},<3" in project.read("pyproject.toml")
    assert ("max_sse_event_size" in project.read("link.py")) == (not left)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("async with connect(server) as s:\n        await s.call_tool('a')", 'Client(server, mode="legacy") as s:'),
        ("async with connect(server) as s:\n        await s.send_request(r)", "await client.session.send_request(r)"),
        ("async with connect(server) as s:\n        use(s)\n        use(s)", "s = client.session\n"),
        ("return await stack.enter_async_context(connect(server))", '(Client(server, mode="legacy"))).session'),
    ],
)
def test_tests_connect_through_the_client(project, body, expected):
    project.write({**V1, "test_a.py": f'{CONNECT}NAME = "a"\n\nasync def test_a():\n    {body}\n'}).fix()
    assert expected.replace('"', "'") in everything(project).replace('"', "'")
    assert "asynccontextmanager" not in everything(project)


@pytest.mark.parametrize(("use", "needs_helper"), [("s.list_tools()", False), ("s.initialize()", True)])
def test_a_fixture_returns_the_client_where_its_users_need_no_more(project, use, needs_helper):
    code = f"import pytest\n{CONNECT}@pytest.fixture\ndef link():\n    return connect(server)\n\n"
    code += f"async def test_a(link):\n    async with link as s:\n        await {use}\n"
    project.write({**V1, "test_a.py": code}).fix()
    assert ("def in_memory_session" in everything(project)) == needs_helper


def test_an_optional_timeout_is_made_in_seconds(project):
    code = "from datetime import timedelta\nfrom mcp import ClientSession\n\ndef link(limit: float):\n"
    code += "    wait = timedelta(seconds=limit) if limit else None\n    return ClientSession(r, w, wait)\n"
    project.write({**V1, "link.py": code}).fix()
    assert "wait = limit or None\n" in project.read("link.py")


def test_a_limit_that_cannot_be_raised_is_named_although_no_media_is_in_sight(project):
    code = "from mcp.client.sse import sse_client\n\nlink = sse_client('http://127.0.0.1/sse')\nsession.list_tools()\n"
    manifest = '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3.10"\ndependencies = ["mcp<2"]\n'
    left = project.write({"pyproject.toml": manifest, "link.py": code}).fix()
    assert [(each.rule, each.line) for each in left] == [("sse-event-cap", 3)]


BEHIND_A_BASE = """
import abc
from contextlib import AbstractAsyncContextManager

class Link(abc.ABC):
    @abc.abstractmethod
    def streams(self) -> AbstractAsyncContextManager[tuple]: ...

    async def open(self, stack):
        both = await stack.enter_async_context(self.streams())
        read, write, *more = both
        return ClientSession(read, write), more

class Remote(Link):
    def streams(self):
        return streamablehttp_client("u", headers={})

    async def once(self):
        async with self.streams() as (read, write, _):
            pass
"""


def test_a_session_id_that_a_base_class_takes_is_kept(project):
    project.write({**V1, "link.py": "from mcp import ClientSession\n" + IMPORT + BEHIND_A_BASE}).fix()
    assert "mcp-session-id" in everything(project)


@pytest.mark.parametrize(
    ("use", "keeps_id"),
    [
        ("read, write = streams[0:2]", False),
        ("return connect(*streams[:2])", False),
        ("return streams[0], streams[1]", False),
        ("return streams[:2], streams[2]", True),
        ("library.take(streams, streams[:2])", True),
    ],
)
@pytest.mark.parametrize("entered", ["manager.__aenter__()", "stack.enter_async_context(manager)"])
def test_the_helper_gives_no_session_id_to_code_that_takes_only_the_streams(entered, use, keeps_id, project):
    link = f"async def link(stack, options):\n    manager = streamablehttp_client(**options)\n    streams = await {entered}\n    {use}\n"
    project.write({**V1, "link.py": IMPORT + link}).fix()
    assert ("mcp-session-id" in everything(project)) is keeps_id


@pytest.mark.parametrize(("target", "streams"), [("(*pair, _)", "pair"), ("values", "values[:-1]")])
def test_code_that_takes_all_but_the_last_value_keeps_three(project, target, streams):
    link = f"async def link():\n    async with streamablehttp_client('u') as {target}:\n        use(*{streams})\n"
    assert project.write({**V1, "link.py": IMPORT + link}).fix() == []
    assert f"streams_with_session_id('u') as {target}:" in project.read("link.py")


@pytest.mark.parametrize(
    ("arguments", "taken"),
    [
        ("'u', headers={}", []),
        ("'u', {}, 5", ["timeout"]),
        ("'u', auth=auth, terminate_on_close=False", ["terminate_on_close", "auth"]),
        ("'u', httpx_client_factory=make", ["httpx_client_factory", "auth"]),
        ("'u', sse_read_timeout=timedelta(hours=1) if slow else 60", ["timeout", "sse_read_timeout"]),
        ("'u', **options", ["timeout", "sse_read_timeout", "terminate_on_close", "httpx_client_factory", "auth"]),
    ],
)
def test_the_helper_takes_only_the_options_that_it_is_given(project, arguments, taken):
    code = f"from datetime import timedelta\n{IMPORT}def link():\n    return streamablehttp_client({arguments})\n"
    project.write({**V1, "link.py": code}).fix()
    tree = ast.parse(project.read("link.py"))
    (helper,) = (node for node in tree.body if getattr(node, "name", "") == "streamablehttp_client")
    assert [parameter.arg for parameter in helper.args.args] == ["url", "headers", *taken]
