"""Time whole commands beside another codemod, in one run. Needs uv, on Linux or macOS.

    python benchmarks/run.py WORK_FOLDER [SUITE ...] [CHECKOUT ...]

Both tools are installed into environments of their own, with compiled bytecode, as pip leaves them. Checkouts are
what the suites `large` and `large_commands` run on, in place of the releases in large-projects.txt.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import inputs

ROOT = Path(__file__).resolve().parent.parent
PEER = "mcp-codemod==0.1.3"
READ_ALL = "import os, sys\nfor folder, _, names in os.walk('.'):\n    for name in names: open(os.path.join(folder, name), 'rb').read()"
PARSE_ALL = """
import ast, contextlib, pathlib
for path in pathlib.Path().rglob("*.py"):
    with contextlib.suppress(SyntaxError):
        ast.parse(path.read_bytes())
"""
HOOKS = {"check": "mcp-migrate", "fix": "mcp-migrate-fix"}
"""The ids of the pre-commit hooks, by the command that they run."""
SUITES = ("example", "projects", "monorepo", "large", "large_commands", "growth", "unrelated", "commands")
Command = Sequence[str | Path]


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest process."""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def _total(costs: list[Cost]) -> Cost:
    return Cost(sum(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def _compare(label: str, mine: Cost, peers: Cost) -> None:
    print(f"  {label}: {mine}; peer {peers}; {peers.seconds / mine.seconds:.1f} times as fast", flush=True)


class Bench:
    def __init__(self, home: Path, checkouts: Sequence[Path] = ()) -> None:
        self.home = home
        self.checkouts = checkouts
        self.copy = home / "copy"
        self.ours = self._install("ours", "--reinstall-package", "mcp-sdk-migrate", ROOT) / "mcp-migrate"
        self.peer = self._install("peer", PEER) / "mcp-codemod"
        self.python = self.ours.with_name("python")

    def _install(self, name: str, *requirements: str | Path) -> Path:
        env = self.home / f"env-{name}"
        subprocess.run(["uv", "venv", "-q", "--allow-existing", "--no-project", "-p", sys.executable, env], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "--compile-bytecode", "-p", env, *requirements], check=True)
        return env / "bin"

    def cost(self, command: Command, tree: Path, runs: int = 3) -> Cost:
        """The best of `runs`, each on a fresh copy."""
        return min(self._once(command, tree) for _ in range(runs))

    def _once(self, command: Command, tree: Path) -> Cost:
        shutil.rmtree(self.copy, ignore_errors=True)
        shutil.copytree(tree, self.copy, symlinks=True)
        with (self.home / "output.txt").open("w") as output:
            started = time.perf_counter()
            process = subprocess.Popen(command, cwd=self.copy, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
        if command[0] == self.ours and os.waitstatus_to_exitcode(status) > 1:
            sys.exit(f"{command} failed on {tree}: see {output.name}")
        return Cost(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))

    def beside_peer(self, *trees: Path, runs: int, lists_each: bool = False) -> None:
        for ours, theirs in (("check", ["."]), ("fix", ["--write", "."])):
            mine, peers = [], []
            for tree in trees:
                mine.append(self.cost([self.ours, ours], tree, runs=runs))
                peers.append(self.cost([self.peer, *theirs], tree, runs=runs))
                if lists_each:
                    _compare(f"{ours} {tree.name}", mine[-1], peers[-1])
            _compare(ours, _total(mine), _total(peers))

    def example(self) -> None:
        tree = ROOT / "examples" / "weather"
        floor = self.cost([self.python, "-c", "import typer, tomlkit, packaging.requirements"], tree, runs=15)
        mine = self.cost([self.ours, "check"], tree, runs=15)
        print(f"  check: {mine}; importing our libraries {floor}; ratio {mine.seconds / floor.seconds:.2f}")

    def projects(self) -> None:
        self.beside_peer(*inputs.projects(self.home), runs=2)

    def monorepo(self) -> None:
        self.beside_peer(inputs.monorepo(self.home, 10), runs=1)

    def large(self) -> None:
        self.beside_peer(*self._large_trees(), runs=1, lists_each=True)

    def _large_trees(self) -> Sequence[Path]:
        return self.checkouts or inputs.projects(self.home, "large-projects")

    def large_commands(self) -> None:
        for tree in self._large_trees():
            parsing = self.cost([self.python, "-c", PARSE_ALL], tree)
            print(f"  {tree.name}: parsing {parsing.seconds:.2f} s", flush=True)
            for command in (*HOOKS, "diff", "report", "check --target both", "fix --target both"):
                self._beside_parsing(command, self.cost([self.ours, *command.split()], tree, runs=1), parsing)
            migrated = self._migrated(tree)
            for command, hook in HOOKS.items():
                self._beside_parsing(f"{command}, migrated", self.cost([self.ours, command], migrated, runs=1), parsing)
                self._beside_parsing(f"hook {hook}", self.cost(self._hook(hook), migrated, runs=1), parsing)

    def _hook(self, hook: str) -> Command:
        """As pre-commit runs it. That installs our last commit, not the working tree."""
        commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
        config = self.home / "pre-commit.yaml"
        config.write_text(json.dumps({"repos": [{"repo": str(ROOT), "rev": commit, "hooks": [{"id": hook}]}]}))
        os.environ["PRE_COMMIT_HOME"] = str(self.home / "pre-commit")
        pre_commit = self._install("hooks", "pre-commit") / "pre-commit"
        subprocess.run([pre_commit, "install-hooks", "--config", config], cwd=ROOT, check=True, capture_output=True)
        return [pre_commit, "run", "--config", config, "--all-files"]

    def _migrated(self, tree: Path) -> Path:
        self._once([self.ours, "fix"], tree)
        migrated = self.home / "migrated"
        shutil.rmtree(migrated, ignore_errors=True)
        for command in ("init", "add ."):
            subprocess.run(["git", *command.split()], cwd=self.copy, check=True, capture_output=True)
        return self.copy.rename(migrated)

    def _beside_parsing(self, label: str, cost: Cost, parsing: Cost) -> None:
        print(f"    {label}: {cost}; {cost.seconds / parsing.seconds:.1f} times the parsing", flush=True)

    def growth(self) -> None:
        for make, sizes in (
            (inputs.monorepo, (1, 10)),
            (inputs.one_project, (30, 300)),
            (inputs.one_module, (500, 5000)),
        ):
            for command in ("check", "fix"):
                small, large = (self.cost([self.ours, command], make(self.home, size), runs=1) for size in sizes)
                print(f"  {make.__name__} {command}: {small}; ten times the size {large}", flush=True)

    def unrelated(self) -> None:
        tree, empty = inputs.without_mcp(self.home, 5000), inputs.without_mcp(self.home, 0)
        mine, start = (self.cost([self.ours, "check"], each, runs=5) for each in (tree, empty))
        reading, bare = (self.cost([self.python, "-c", READ_ALL], each, runs=5) for each in (tree, empty))
        ratio = (mine.seconds - start.seconds) / (reading.seconds - bare.seconds)
        print(f"  check: {mine}; start-up {start}; reading {reading.seconds - bare.seconds:.3f} s; ratio {ratio:.1f}")

    def commands(self) -> None:
        formats = (f"check --output-format {each}" for each in ("concise", "json", "github", "gitlab", "sarif"))
        for command in ("check", *formats, "fix", "diff", "report", "pin"):
            small, large = (
                self.cost([self.ours, *command.split()], each, runs=1)
                for each in (inputs.projects(self.home)[0], inputs.monorepo(self.home, 10))
            )
            print(f"  {command}: one project {small}; monorepo {large}", flush=True)


if __name__ == "__main__":
    suites = [argument for argument in sys.argv[2:] if argument in SUITES]
    checkouts = [Path(argument).resolve(strict=True) for argument in sys.argv[2:] if argument not in SUITES]
    bench = Bench(Path(sys.argv[1]).resolve(), checkouts)
    for suite in suites or SUITES:
        print(suite, flush=True)
        getattr(bench, suite)()
