"""One answer to which 1.x release a project runs."""

import pytest
from mcp_migrate.rules.usage.early_releases import release_in_use

from mcp_migrate.engine import migration, passes

V1 = "from mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP('a')\n"
V2 = "from mcp.server.mcpserver import MCPServer\n\nmcp = MCPServer('a')\n"
LOCK = {"uv.lock": '[[package]]\nname = "mcp"\nversion = "1.9.4"\n'}
ENVIRONMENT = {"env/pyvenv.cfg": "", "env/lib/python3.12/site-packages/mcp-1.12.2.dist-info/METADATA": ""}
CASES = {
    "open": ("mcp>=1.2", {}, "1.30.0"),
    "pin": ("mcp==1.9.0", {}, "1.9.0"),
    "cap": ("mcp>=1.2,<1.10", {}, "1.9.4"),
    "lock": ("mcp>=1.2", LOCK | ENVIRONMENT, "1.9.4"),
    "outdated lock": ("mcp>=1.10", LOCK, "1.30.0"),
    "environment": ("mcp>=1.2", ENVIRONMENT, "1.12.2"),
    "image": ("mcp>=1.2", {"Dockerfile": "RUN pip install mcp==1.6.0\n"}, "1.6.0"),
    "lowest in CI": ("mcp>=1.2", {".github/workflows/a.yml": "run: pip install . mcp==1.2.0\n"}, "1.30.0"),
    "undeclared": ("rich", {}, "None"),
    "ported by hand": ("mcp>=1.2", LOCK | {"server.py": V2}, "None"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_answer_is_the_same_before_and_after_the_fix(case, project, monkeypatch):
    requirement, files, expected = CASES[case]
    manifest = f'[project]\nname = "a"\nversion = "1"\ndependencies = ["{requirement}"]\n'
    project.write({"server.py": V1, "pyproject.toml": manifest, **files})
    answers, analyse = [], migration.analyse

    def recording(*arguments, **options):
        analysis = analyse(*arguments, **options)
        answers.append(str(release_in_use(analysis.program, analysis.program.projects[0])))
        return analysis

    monkeypatch.setattr(migration, "analyse", recording)
    monkeypatch.setattr(passes, "analyse", recording)
    project.fix()
    assert len(answers) > 1
    assert set(answers) == {expected}
