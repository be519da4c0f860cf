import compileall
import os
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from uv import find_uv_bin

from mcp_migrate.cli.knowledge import knowledge

ROOT = Path(__file__).parent.parent


def pytest_sessionstart():
    """Where writing bytecode is switched off, every command that a test starts would compile the tool anew."""
    if not os.environ.get("PYTEST_XDIST_WORKER"):
        for package in ("mcp_migrate", "rules"):
            compileall.compile_dir(ROOT / package, quiet=1)


@pytest.fixture(scope="session")
def sdk_python(tmp_path_factory):
    """`sdk_python("mcp==1.30.0", ...)` is an interpreter with those requirements, built once per test run."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base

    def build(*requirements):
        env = shared / ("env-" + "".join(c if c.isalnum() else "_" for c in "-".join(sorted(requirements))))
        python = env / ("Scripts" if os.name == "nt" else "bin") / "python"
        with FileLock(f"{env}.lock"):
            if not (env / "ready").exists():
                uv = find_uv_bin()
                subprocess.run([uv, "venv", "-q", "--clear", "--no-project", "-p", sys.executable, env], check=True)
                subprocess.run(
                    [uv, "pip", "install", "-q", "--compile-bytecode", "-p", python, *requirements], check=True
                )
                (env / "ready").touch()
        return python

    return build


class Project:
    """A folder to run the command in."""

    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def snapshot(self):
        files = (
            path for path in self.root.rglob("*") if path.is_file() and not {".git", "__pycache__"} & {*path.parts}
        )
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in files}

    def run(self, *arguments, **options):
        command = [sys.executable, "-m", "mcp_migrate", *map(str, arguments)]
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True, **options)

    def _in_memory(self, job, settings):
        from mcp_migrate.engine.run import Run
        from mcp_migrate.workspace.settings import Settings

        # Most samples are code alone, with no manifest.
        run = Run.of(job, knowledge(), Settings((self.root,), **{"ignore": ("mcp-undeclared",), **settings}))
        for outcome in run.outcomes:
            # A sample that cannot be read has no findings, and would pass every test of silence.
            assert (outcome.bugs, outcome.failures, outcome.skipped) == ([], [], [])
        return run

    def check(self, **settings):
        """The errors and warnings, without starting a process."""
        from mcp_migrate.engine import migration

        return [each for each in self._in_memory(migration.check, settings).diagnostics if each.severity != "note"]

    def fix(self, **settings):
        """Fix in place without starting a process, and return the errors and warnings that are left."""
        from mcp_migrate.engine import migration, writing

        run = self._in_memory(migration.fix, settings)
        writing.write(run.changes)
        return [each for each in run.diagnostics if each.severity != "note"]


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return Project((tmp_path / "project").resolve())
