"""Each rule on manifests fires on its `before`, and `after` is what `fix` writes or what settles it."""

import pytest
from mcp_migrate.rules.dependencies import RULES

from mcp_migrate.engine import migration
from mcp_migrate.workspace.settings import Major

V1 = "from mcp.server.fastmcp import Context, FastMCP\n\nmcp = FastMCP('a')\n"
V2 = "from mcp.server.mcpserver import MCPServer\n\nmcp = MCPServer('a')\n"
PROJECT = '[project]\nname = "a"\nversion = "1"\ndependencies = ["mcp>=2.3,<3"]\n'
LOGGING = "@mcp.tool()\nasync def f(ctx: Context):\n    await ctx.info('x')\n"
KIT_LOCK = (
    '[[package]]\nname = "mcp"\nversion = "1.9.4"\n\n'
    '[[package]]\nname = "some-kit"\nversion = "1.0"\ndependencies = [\n    { name = "mcp" },\n]\n'
)
# The file that holds the example, what stands before it there, and the rest of the project.
PLAIN = ("requirements.txt", "", {})
SETUPS = {
    "dependency-untried": ("requirements.txt", "", {"uv.lock": KIT_LOCK}),
    "lost-transitive": ("requirements.txt", "", {"server.py": f"import httpx\n{V1}"}),
    "mcp-indirect": ("requirements.txt", "", {"server.py": "import fastapi_mcp\n"}),
    "mcp-uncapped": ("requirements.txt", "", {"server.py": V2}),
    "python-floor": ("pyproject.toml", PROJECT, {}),
    "recorded-target": ("pyproject.toml", PROJECT.replace(">=2.3,<3", "<2") + "\n", {}),
    "release-cutoff": ("pyproject.toml", PROJECT, {}),
    "stale-lock": ("uv.lock", "[[package]]\n", {"server.py": V2, "pyproject.toml": PROJECT}),
    "stray-pin": ("server.py", V1, {}),
    "warnings-as-errors": ("pyproject.toml", PROJECT + "[tool.pytest]\n", {"server.py": V1 + LOGGING}),
}
PINNING = ("mcp-indirect", "recorded-target")


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_example(rule, project):
    name, head, others = SETUPS.get(rule.id, PLAIN)
    settings = {"ignore": (), "target": Major.V1 if rule.id in PINNING else None}

    def found():
        return [each for each in project._in_memory(migration.check, settings).diagnostics if each.rule == rule.id]

    project.write({"server.py": V1, name: f"{head}{rule.before}\n", **others})
    (finding,) = found()
    if finding.next_step:
        assert finding.next_step == rule.after
        return
    if finding.fix == "none":
        project.write({name: f"{head}{rule.after}\n"})
        if rule.id == "dependency-untried":
            project.write({"uv.lock": KIT_LOCK.replace("1.9.4", "2.3.0")})
    else:
        project.fix(unsafe_fixes=True, **settings)
        assert project.read(name).endswith(f"{rule.after}\n")
    assert found() == []
