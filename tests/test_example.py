import shutil

from conftest import ROOT


def test_check_does_not_load_libcst(project):
    shutil.copytree(ROOT / "examples" / "weather", project.root, dirs_exist_ok=True)
    done = project.run("check", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 1
    assert "mcp_migrate.engine.analysis" in done.stderr
    assert "libcst" not in done.stderr
