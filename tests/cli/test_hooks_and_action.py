"""The pre-commit hooks under the real pre-commit, and the action's script."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from samples import V1, environment, git

ROOT = Path(__file__).parents[2]
HOOKS = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())


@pytest.fixture
def published(tmp_path):
    """The URL and revision of a repository that holds this checkout as it is now."""
    repository = tmp_path / "published"
    for folder in "mcp_migrate", "rules":
        shutil.copytree(ROOT / folder, repository / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml":
        shutil.copy(ROOT / name, repository)
    for command in ("init",), ("add", "."), ("commit", "-m", "publish"):
        git(repository, *command, check=True)
    return repository.as_uri(), git(repository, "rev-parse", "HEAD").stdout.strip()


def test_a_commit_is_refused_then_fixed_then_accepted(project, published, tmp_path):
    env = environment(PRE_COMMIT_HOME=str(tmp_path / "cache"), GIT_CONFIG_GLOBAL=str(tmp_path / "no-config"))

    def commit(hook):
        config = {"repos": [{"repo": published[0], "rev": published[1], "hooks": [{"id": hook}]}]}
        project.write({".pre-commit-config.yaml": json.dumps(config)})
        git(project.root, "add", ".", check=True)
        return git(project.root, "commit", "-m", "change", env=env)

    git(project.write(V1).root, "init", check=True)
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], cwd=project.root, env=env, check=True)

    refused = commit("mcp-migrate")
    assert refused.returncode == 1
    assert refused.stderr.count("[ctor-transport]") == 1
    assert project.read("server.py") == V1["server.py"]

    fixed = commit("mcp-migrate-fix")
    assert fixed.returncode == 1
    assert "files were modified by this hook" in fixed.stderr
    assert "MCPServer" in project.read("server.py")

    assert commit("mcp-migrate").returncode == 0


@pytest.mark.parametrize("hook", HOOKS, ids=lambda hook: hook["id"])
def test_the_hooks_run_for_code_and_manifests_only(hook):
    relevant = [
        "a/b.py",
        "pyproject.toml",
        "requirements/dev.txt",
        "uv.lock",
        "Pipfile",
        "a/Dockerfile.dev",
        "Makefile",
        "Procfile",
        "bin/serve",
        "app.wsgi",
        "install.ps1",
        "launch.mjs",
        "server.spec",
        "guide.mdx",
    ]
    assert [each for each in [*relevant, "logo.png", "app.ts"] if re.search(hook["files"], each)] == relevant


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_action_annotates_summarises_and_fails(project, tmp_path):
    script = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]["run"]
    env = environment(
        COMMAND=str(Path(sys.executable).with_name("mcp-migrate")),
        ARGS="--ignore ctor-transport\n--exclude $(nothing)",
        SUMMARY="true",
        SARIF_FILE="found.sarif",
        GITHUB_WORKSPACE=str(tmp_path),
        GITHUB_STEP_SUMMARY=str(tmp_path / "summary.md"),
    )
    command = ["bash", "-eo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=project.write(V1).root, env=env, capture_output=True, text=True)
    assert done.returncode == 1
    assert "::error title=mcp-migrate (ctor-positional),file=server.py,line=3" in done.stdout
    assert "ctor-transport" not in done.stdout
    assert "Recommendation: migrate now" in (tmp_path / "summary.md").read_text()
    assert json.loads((tmp_path / "found.sarif").read_text())["runs"][0]["results"]
