import pytest

CODE = """\
from mcp.server.fastmcp import FastMCP

mcp = FastMCP("tides")


def main(port):
    print(port)

    {comment}
    mcp.settings.port = port
{rest}
    mcp.run("sse")
"""


def test_a_comment_on_the_settings_goes_with_them(project):
    code = CODE.format(comment="# Update the FastMCP settings.", rest="")
    assert project.write({"server.py": code}).fix() == []
    assert project.read("server.py").endswith('    print(port)\n\n    mcp.run("sse", port=port)\n')


@pytest.mark.parametrize(
    ("comment", "rest"), [("# The proxy expects this port.", ""), ("# Apply the settings.", "    print('up')")]
)
def test_a_comment_that_still_says_something_stays(project, comment, rest):
    assert project.write({"server.py": CODE.format(comment=comment, rest=rest)}).fix() == []
    assert comment in project.read("server.py")


def test_a_comment_follows_its_setting_into_another_file(project):
    core = 'from mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP(\n    "tides",\n    stateless_http=True,  # No sticky routing.\n)\n'
    project.write({"core.py": core, "web.py": "from core import mcp\n\napp = mcp.streamable_http_app()\n"}).fix()
    assert "stateless_http=True,  # No sticky routing." in project.read("web.py")
    assert "#" not in project.read("core.py")
