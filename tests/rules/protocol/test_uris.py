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
