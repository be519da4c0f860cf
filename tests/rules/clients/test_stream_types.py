import subprocess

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
