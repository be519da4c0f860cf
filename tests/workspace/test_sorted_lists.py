"""A list of requirements that is in alphabetical order stays so."""

import pytest

CODE = "import dotenv\nimport httpx\nimport httpx_sse\nfrom mcp.server.fastmcp import FastMCP\n"
MCP, HTTPX, SSE, DOTENV = "mcp>=2.3,<3", "httpx>=0.27,<1", "httpx-sse>=0.4", "python-dotenv"
LAYOUTS = {
    "requirements.txt": lambda items: "".join(f"{item}\n" for item in items),
    "setup.cfg": lambda items: "[options]\ninstall_requires =\n" + "".join(f"    {item}\n" for item in items),
    "pyproject.toml": lambda items: (
        '[project]\nname = "a"\ndependencies = [\n' + "".join(f'    "{item}",\n' for item in items) + "]\n"
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["click", "jinja2", "mcp", "pydantic"], ["click", HTTPX, SSE, "jinja2", MCP, "pydantic", DOTENV]),
        (["Jinja2", "mcp", "PyJWT", "rich"], [HTTPX, SSE, "Jinja2", MCP, "PyJWT", DOTENV, "rich"]),
    ],
)
def test_new_entries_take_their_place(project, name, before, after):
    layout = LAYOUTS[name]
    assert project.write({name: layout(before), "app.py": CODE}).fix() == []
    assert project.read(name) == layout(after)


def test_in_any_other_list_they_stand_beside_the_sdk(project):
    project.write(
        {"requirements.txt": "rich\nmcp\nclick\n", "app.py": "import dotenv\nfrom mcp import McpError\n"}
    ).fix()
    assert project.read("requirements.txt") == f"rich\n{MCP}\n{DOTENV}\nclick\n"


def test_a_last_entry_without_a_comma_is_not_followed(project):
    manifest = '[project]\nname = "a"\ndependencies = [\n  "click",\n  "mcp",\n  "pydantic"\n]\n'
    project.write({"pyproject.toml": manifest, "app.py": "import dotenv\nfrom mcp import McpError\n"}).fix()
    assert project.read("pyproject.toml") == manifest.replace('"mcp",', f'"{DOTENV}",\n  "{MCP}",')
