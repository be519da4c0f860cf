"""The two versions of a project, each as a copy that may be built and run."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mcp_migrate.contract.knowledge import Knowledge
from mcp_migrate.contract.launch import Launch
from mcp_migrate.engine import migration, writing
from mcp_migrate.engine.run import Job, Run
from mcp_migrate.output.places import place_of, shown
from mcp_migrate.verify import port
from mcp_migrate.verify.git import Repository
from mcp_migrate.verify.options import CannotVerify, Options
from mcp_migrate.verify.records import Port
from mcp_migrate.verify.secrets import dotenv_files
from mcp_migrate.workspace import manifests
from mcp_migrate.workspace.discovery import ENVIRONMENT_MARKS, NEVER_SOURCE, repository_root, walk
from mcp_migrate.workspace.projects import Project, find_projects, units
from mcp_migrate.workspace.settings import Major, Settings

MAX_VERSIONS = 200
OLD, NEW, NEW_ON_V1 = "old", "new", "new_on_v1"


@dataclass
class Side:
    name: str
    source: str
    """Where it came from, in words."""
    home: Path
    """Holds the copy, its environment and nothing else."""
    target: Path
    """The copy of the path that the user gave."""
    project: Project
    launch: Launch

    @property
    def tree(self) -> Path:
        return self.home / "tree"

    @property
    def environment(self) -> Path:
        return self.home / "env"

    @property
    def programs(self) -> Path:
        return self.environment / ("Scripts" if os.name == "nt" else "bin")

    def its(self, thing: str) -> str:
        return f"new {thing} on v1" if self.name == NEW_ON_V1 else f"{self.name} {thing}"

    def keep(self) -> None:
        """Set the copy aside as it is after its first install, which may have built files in it."""
        if not (self.home / "kept").exists():
            shutil.copytree(self.tree, self.home / "kept", symlinks=True)

    def reset(self) -> None:
        """Undo what earlier runs wrote into the copy."""
        shutil.rmtree(self.tree, ignore_errors=True)
        shutil.copytree(self.home / "kept", self.tree, symlinks=True, dirs_exist_ok=True)

    def without_paths(self, text: str) -> str:
        """The sides run in different folders, which is no difference."""
        text = text.replace(str(self.project.root), "<project>")
        return text.replace(str(self.tree), "<repository>").replace(str(self.environment), "<environment>")


class Original:
    """The user's own tree, which is only ever read."""

    def __init__(self, knowledge: Knowledge, options: Options, scratch: Path) -> None:
        self.knowledge = knowledge
        self.options, self.scratch = options, scratch
        if not (found := group_at(options.path, knowledge.package)):
            raise CannotVerify(
                f"{shown(options.path)} is not one project that uses the MCP SDK. Name the folder of one project, or a script."
            )
        group, project = found
        self.root, self.is_v1 = project.root, self._launch(group, project).is_v1
        checkout = repository_root(self.root)
        self.repository = Repository(checkout) if checkout else None
        around = [folder for folder in self.root.parents if manifests.is_workspace_of(folder, self.root)]
        self.top = checkout or Path(os.path.commonpath([*around, *(member.root for member in group)]))
        self.is_lone_script = project.paths == [options.path]
        self.target = options.target or project.target
        if self.target is Major.V1:
            self.target = Major.V2
        self.port = Port()

    def sides(self, say: Callable[[str], None]) -> list[Side]:
        """The old side comes first."""
        old = self._old(say)
        self._copy_working_tree(NEW)
        if self.is_v1:
            fixing = self._migrate_copy()
            source = "a migrated copy of the working tree"
        else:
            fixing = self._run(migration.fix, OLD)
            source = "the working tree"
        sides = [old, self._side(NEW, source)]
        fixed_tree = self._tree(NEW if self.is_v1 else OLD)
        self.port = port.describe(fixing, fixed_tree, self._run(migration.check, NEW), self._tree(NEW))
        if self.target is Major.BOTH:
            shutil.copytree(self._tree(NEW), self._tree(NEW_ON_V1), symlinks=True)
            sides.append(self._side(NEW_ON_V1, source))
        return sides

    def _old(self, say: Callable[[str], None]) -> Side:
        base, repository = self.options.base, self.repository
        if self.is_v1 and not base:
            self._copy_working_tree(OLD)
            head = repository.commit("HEAD") if repository and repository.is_clean(self._inner(self.root)) else ""
            same_as = f", as in {repository.describe(head)}" if repository and head else ""
            return self._side(OLD, f"the working tree{same_as}")
        if not repository:
            why = (
                "--base names a commit"
                if base
                else "Its code is not written for v1, so the old side has to come from git"
            )
            raise CannotVerify(f"{shown(self.root)} is not in a git repository. {why}.")
        if not (commit := repository.commit(base) if base else self._newest_v1(repository, say)):
            raise CannotVerify(f"--base: the repository has no commit `{base}`.")
        repository.export(commit, self._tree(OLD))
        return self._side(OLD, repository.describe(commit))

    def _newest_v1(self, repository: Repository, say: Callable[[str], None]) -> str:
        say("Looking for the newest commit that is written for v1")
        inner, trial = self._inner(self.root), self._tree("trial")
        for commit in repository.versions_of(inner, MAX_VERSIONS):
            repository.export(commit, trial, inner)
            found = self._read("trial")
            is_v1 = found and self._launch(*found).is_v1
            shutil.rmtree(trial)
            if is_v1:
                return commit
        advice = (
            "This clone is shallow: run `git fetch --unshallow`, or check out with `fetch-depth: 0`."
            if repository.is_shallow()
            else "Name the old side with `--base REF`."
        )
        raise CannotVerify(f"No recent first-parent commit has {shown(self.root)} written for v1. {advice}")

    def _launch(self, group: list[Project], project: Project) -> Launch:
        return self.knowledge.find_launch(self.knowledge.program(group), project)

    def _inner(self, path: Path) -> Path:
        return path.relative_to(self.top)

    def _tree(self, name: str) -> Path:
        return self.scratch / name / "tree"

    def _target(self, name: str) -> Path:
        return self._tree(name) / self._inner(self.options.path if self.options.path.is_file() else self.root)

    @contextmanager
    def _fenced(self, name: str) -> Iterator[None]:
        """The search for a project's root stops here, and so never leaves the copy."""
        fence = self.scratch / name / ".git"
        fence.mkdir()
        try:
            yield
        finally:
            fence.rmdir()

    def _read(self, name: str) -> tuple[list[Project], Project] | None:
        with self._fenced(name):
            return group_at(self._target(name), self.knowledge.package) if self._target(name).exists() else None

    def _side(self, name: str, source: str) -> Side:
        if not (found := self._read(name)):
            raise CannotVerify(f"There is no project that uses the MCP SDK at {shown(self.options.path)} in {source}.")
        # Git usually ignores these, and a server seldom starts without them.
        settings = dotenv_files([self.top, self.root])
        self._copy([path for path in settings if not (self._tree(name) / self._inner(path)).exists()], name)
        return Side(name, source, self.scratch / name, self._target(name), found[1], self._launch(*found))

    def _copy_working_tree(self, name: str) -> None:
        if self.is_lone_script:
            files = [self.options.path, *self.root.glob("*.py")]
        else:
            files = list(walk(self.root if self.repository else self.top, []))
        if self.repository:
            listed = self.repository.files()
            environments = {path.parent for path in listed if path.name in ENVIRONMENT_MARKS}
            files += [path for path in listed if environments.isdisjoint(path.parents)]
        self._copy((path for path in dict.fromkeys(files) if NEVER_SOURCE.isdisjoint(self._inner(path).parts)), name)

    def _copy(self, files: Iterable[Path], name: str) -> None:
        for path in files:
            copy = self._tree(name) / self._inner(path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if path.is_symlink() and path.resolve().is_relative_to(self.top):
                # An absolute link would lead from the copy back into the user's tree.
                copy.unlink(missing_ok=True)
                copy.symlink_to(os.path.relpath(path.resolve(), path.parent))
            elif path.is_file():
                shutil.copy(path, copy)
            elif path.is_dir() and not path.is_symlink():
                self._copy(walk(path, []), name)

    def _run(self, job: Job, name: str) -> Run:
        found = self._read(name)
        paths: tuple[Path, ...] = (self._target(name),)
        if found and not self.is_lone_script:
            paths = tuple(project.root for project in found[0])
        settings = Settings(paths, target=self.target, keep_error_text=self.options.keep_error_text)
        return Run.of(job, self.knowledge, settings)

    def _migrate_copy(self) -> Run:
        run = self._run(migration.fix, NEW)
        for outcome in run.outcomes:
            if causes := [*outcome.bugs, *(f"{place_of(failure)}: {failure.cause}" for failure in outcome.failures)]:
                cause = causes[0].replace(str(self._tree(NEW)), shown(self.top))
                raise CannotVerify(f"The copy could not be migrated: {cause}")
        writing.write(run.changes)
        return run


def group_at(path: Path, package: str) -> tuple[list[Project], Project] | None:
    """The project that the path belongs to, or the only one below it, with those that it migrates with."""
    groups = units(find_projects(Settings((path,)), package, []))
    members = [(group, project) for group in groups for project in group]
    around = [(group, project) for group, project in members if path.is_relative_to(project.root)]
    if around:
        return max(around, key=lambda member: len(member[1].root.parts))
    return members[0] if len(members) == 1 else None
