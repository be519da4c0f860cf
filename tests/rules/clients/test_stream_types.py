import subprocess

import pytest

IMPORTS = """from anyio.streams.memory import MemoryObjectReceiveStream
from mcp import McpError
from mcp.shared.message import SessionMessage

"""
READER = "async def read(stream: MemoryObjectReceiveStream[SessionMessage | Exception]):\n    print(McpError, "


def migrated(project, code):
    project.write({"app.py": IMPORTS + code, "requirements.txt": "mcp<2\n"}).fix()
    return project.read("app.py")


def test_a_stream_of_messages_gets_the_protocol(project, sdk_python):
    code = migrated(project, READER + "await stream.receive())\n")
    assert "stream: ReadStream[SessionMessage | Exception]" in code
    assert "anyio" not in code
    subprocess.run([sdk_python("mcp==2.3.0"), "app.py"], cwd=project.root, check=True)


def test_it_stays_where_more_than_the_protocol_is_used(project):
    assert "ReadStream[" not in migrated(project, READER + "stream.clone())\n")


def test_a_stream_of_other_things_stays(project):
    code = "async def read(stream: MemoryObjectReceiveStream[str], message: SessionMessage):\n    print(McpError)\n"
    assert "stream: MemoryObjectReceiveStream[str]" in migrated(project, code)


def test_the_context_is_imported_from_where_v2_exports_it(project):
    code = migrated(project, "from mcp.server.fastmcp.server import Context\n\nprint(Context)\n")
    assert "from mcp.server.mcpserver import Context" in code


TRIPLE = "tuple[Reader, Writer, GetId]"
ENTERED = "await stack.enter_async_context(streamablehttp_client('u'))"
HOLDERS = [
    f"async def link(stack):\n    streams: {TRIPLE} = {ENTERED}\n    read, write, LAST = streams\n    return get_id\n",
    f"async def enter(stack) -> {TRIPLE}:\n    return {ENTERED}\n\n"
    "async def link(stack):\n    read, write, LAST = await enter(stack)\n    return get_id\n",
    f"def use(streams: {TRIPLE}):\n    read, write, LAST = streams\n    return get_id\n\n"
    f"async def link(stack):\n    use({ENTERED})\n",
    f"class Link:\n    streams: {TRIPLE} | None = None\n\n    async def open(self, stack):\n"
    f"        self.streams = {ENTERED}\n        read, write, LAST = self.streams\n        return get_id\n",
]


def with_connection(project, code):
    link = f"from mcp.client.streamable_http import streamablehttp_client\n\n{code}"
    project.write({"requirements.txt": "mcp<2\n", "link.py": link}).fix()
    return project.read("link.py")


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize(("last", "expected"), [("_", "tuple[Reader, Writer]"), ("get_id", TRIPLE)])
def test_an_annotation_has_as_many_members_as_the_connection_has_values(project, holder, last, expected):
    assert expected in with_connection(project, holder.replace("LAST", last))


def test_an_annotation_stays_that_other_values_have_too(project):
    code = f"async def enter(stack, own) -> {TRIPLE}:\n    if own:\n        return own.open()\n    return {ENTERED}\n"
    assert TRIPLE in with_connection(project, code)
