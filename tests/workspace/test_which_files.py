"""The files that git sees are migrated, and code that is not ours to write is never called clean."""

import pytest
from samples import PYPROJECT, V1, commit, environment, git

OLD = "from mcp import McpError\n"
NEW = "from mcp import MCPError\n"
SHEBANG = "#!/usr/bin/env python3\n"
WORKSPACE = '[tool.uv.workspace]\nmembers = ["packages/*"]\n'


def member(folder, *dependencies, more=""):
    name = folder.rpartition("/")[2]
    pyproject = f'[project]\nname = "{name}"\nversion = "2"\ndependencies = {["mcp<2", *dependencies]}\n{more}'
    return {f"{folder}/pyproject.toml": pyproject, f"{folder}/{name}/__init__.py": OLD}


@pytest.mark.parametrize("in_git", [True, False])
@pytest.mark.parametrize("patterns", ["/*\n!/src/\n!/pyproject.toml\n", "*\n!*/\n!src/**/*.py\n!*.toml\n[z-a]\n!\n"])
def test_an_allow_list(patterns, in_git, project):
    project.write({".gitignore": patterns, "pyproject.toml": PYPROJECT, "src/pkg/a.py": OLD, "tmp/b.py": OLD})
    if in_git:
        commit(project.root)
    assert project.fix() == []
    assert (project.read("src/pkg/a.py"), project.read("tmp/b.py")) == (NEW, OLD)


def test_tracked_files_count_whatever_matches_them(project):
    commit(project.write(V1 | {"lib/a.py": OLD, "build/tool.py": OLD, "build/lib/copy.py": OLD, "gone.py": OLD}).root)
    (project.root / "gone.py").unlink()
    assert project.write({".gitignore": "lib/\n", "lib/untracked.py": OLD, "new.py": OLD}).fix() == []
    migrated = {name for name, data in project.snapshot().items() if data == NEW.encode()}
    assert migrated == {"lib/a.py", "build/tool.py", "new.py"}


def test_what_git_ignores_from_outside_the_tree_is_left(project, tmp_path):
    commit(project.write(V1).root)
    (tmp_path / "ignored").write_text("scratch/\n")
    git(project.root, "config", "core.excludesFile", str(tmp_path / "ignored"), check=True)
    project.write({".git/info/exclude": "notes/\n"})
    git(project.root, "worktree", "add", "../linked", check=True)
    linked = type(project)(tmp_path / "linked").write({"scratch/a.py": OLD, "notes/a.py": OLD})
    assert linked.fix() == []
    assert linked.read("scratch/a.py") == linked.read("notes/a.py") == OLD
    assert "MCPServer" in linked.read("server.py")


def test_an_ignored_module_that_the_project_imports_is_named(project):
    commit(project.write(V1 | {".gitignore": "local.py\n", "local.py": OLD, "main.py": "import local\n"}).root)
    done = project.run("fix")
    assert (done.returncode, project.read("local.py")) == (1, OLD)
    assert "in local.py: git ignores local.py" in done.stderr
    assert (project.run("fix", ".", "local.py").returncode, project.read("local.py")) == (0, NEW)


def test_without_git_the_ignore_files_decide_and_a_warning_says_so(project):
    commit(project.write(V1 | {".gitignore": "tmp/\n", "tmp/a.py": OLD}).root)
    done = project.run("check", env=environment(PATH=""))
    assert "server.py" in done.stdout
    assert "tmp/a.py" not in done.stdout
    assert "git cannot be run" in done.stderr


@pytest.mark.parametrize("start", [SHEBANG, "#!/usr/bin/env -S uv run --script\n", ""])
def test_a_script_without_a_suffix(start, project):
    others = {"bin/wrap": f"#!/bin/sh\npython <<EOF\n{OLD}EOF\n", "README": f"Use it so:\n{OLD}"}
    project.write(V1 | others | {"bin/serve": start + OLD}).fix()
    assert project.read("bin/serve") == start + NEW
    assert project.read("README") == others["README"]


def test_a_script_that_is_named_is_checked(project):
    assert project.write({"serve.v2": SHEBANG + OLD}).run("check", "serve.v2").returncode == 1


def test_a_link_that_is_named_stands_for_its_file(project):
    project.write({"pyproject.toml": PYPROJECT.replace(">=1.2", ">=2.3,<3"), "real.py": OLD})
    (project.root / "link.py").symlink_to("real.py")
    assert (project.run("fix", "link.py").returncode, project.read("real.py")) == (0, NEW)


def test_a_linked_folder_is_read_but_not_written(project, tmp_path):
    common = type(project)(tmp_path / "common").write({"a.py": OLD})
    (project.write(V1).root / "engine").symlink_to(common.root)
    done = project.run("fix", "--todo")
    assert (done.returncode, common.read("a.py")) == (1, OLD)
    assert "in engine/a.py: engine is a link that leaves the project" in done.stderr
    common.write({"a.py": NEW})
    assert project.run("check").returncode == 0


def test_a_submodule_is_named_and_a_worktree_is_a_copy(project, tmp_path):
    commit(type(project)(tmp_path / "sub").write(V1).root)
    commit(project.write(V1).root)
    git(project.root, "-c", "protocol.file.allow=always", "submodule", "add", "../sub", "vendor/sub", check=True)
    git(project.root, "worktree", "add", "trees/feature", check=True)
    done = project.run("fix")
    assert done.returncode == 1
    assert "vendor/sub/server.py: sub is another checkout" in done.stderr
    assert "feature" not in done.stderr
    assert project.read("vendor/sub/server.py") == project.read("trees/feature/server.py") == V1["server.py"]
    assert project.run("check", "--exclude", "vendor").returncode == 0


def test_repositories_side_by_side_are_each_migrated(project):
    for name in "one", "two":
        commit(project.write(member(name)).root / name)
    assert project.fix() == []
    assert project.read("one/one/__init__.py") == project.read("two/two/__init__.py") == NEW


def test_one_member_of_a_workspace_does_not_move_alone(project):
    before = project.write({"pyproject.toml": WORKSPACE} | member("packages/a") | member("packages/b")).snapshot()
    done = project.run("fix", "packages/a")
    assert (done.returncode, project.snapshot()) == (1, before)
    assert "it shares a workspace with b" in done.stderr


def test_a_path_that_leaves_the_project_half_way_fails_until_the_rest_is_done(project):
    project.write({"requirements.txt": "mcp<2\n", "a.py": OLD})
    for _ in range(2):
        done = project.run("fix", "a.py")
        assert (done.returncode, project.read("a.py")) == (1, NEW)
        assert "outside the paths given, in requirements.txt" in done.stderr
    assert project.run("fix").returncode == 0


@pytest.mark.parametrize(("source", "code"), [("", NEW), ('[tool.uv.sources]\ntides = { path = "../tides" }\n', OLD)])
def test_a_blocked_project_holds_back_only_a_sibling_whose_checkout_it_runs(source, code, project):
    project.write(member("tides") | member("ferries", "tides", "fastmcp>=3,<4", more=source))
    project.write({"ferries/main.py": "import tides\n"}).fix()
    assert (project.read("tides/tides/__init__.py"), project.read("ferries/ferries/__init__.py")) == (code, OLD)


def test_the_attribute_files_of_macos_are_no_code(project):
    project.write(V1 | {"app.py": OLD})
    (project.root / "._app.py").write_bytes(b"\x00\x05\x16\x07\x00\x02\xff mcp Mac OS X")
    assert project.fix() == []
    assert project.read("app.py") == NEW


def test_a_project_whose_code_is_all_ignored_is_not_called_clean(project):
    manifest = '[project]\nname = "kit"\ndependencies = ["mcp>=1"]\n'
    project.write({".gitignore": "src/\n", "pyproject.toml": manifest, "src/kit/server.py": OLD})
    done = project.run("fix")
    assert (done.returncode, project.read("src/kit/server.py")) == (1, OLD)
    assert "git ignores src" in done.stderr
