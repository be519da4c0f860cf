import re

import pytest
from pydantic import AnyUrl

HEAD = "from mcp.types import Resource\nfrom pydantic import AnyUrl\n\n"


@pytest.mark.parametrize(
    "uri",
    [
        "file:///notes/a.md",
        "https://example.com/a",
        "https://example.com",
        "https://Example.com/a",
        "file:///a/../b",
        "file://localhost/a",
        "http://example.com:80/a",
    ],
)
def test_a_literal_uri_loses_its_wrapper_where_that_changes_nothing(project, uri):
    project.write({"app.py": f'{HEAD}Resource(name="a", uri=AnyUrl("{uri}"))\n'}).fix()
    expected = f'uri="{uri}"' if str(AnyUrl(uri)) == uri else f'uri=str(AnyUrl("{uri}"))'
    assert expected in project.read("app.py")


@pytest.mark.parametrize(("base", "sent"), [("(FastMCP)", "uri"), ("(ClientSession)", "str(uri)"), ("", "str(uri)")])
def test_a_uri_for_super_is_only_wrapped_where_that_can_be_a_session(project, base, sent):
    imports = "from mcp import ClientSession\nfrom mcp.server.fastmcp import FastMCP\nfrom pydantic import AnyUrl\n"
    method = "    async def read_resource(self, uri: AnyUrl):\n        return await super().read_resource(uri)\n"
    project.write({"app.py": f"{imports}\n\nclass Logged{base}:\n{method}"}).fix()
    assert re.search(r"super\(\)\.read_resource\((str\(uri\)|uri)", project.read("app.py"))[1] == sent
