"""Which rules and files count in a project: the flags laid over its configuration."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from pathlib import Path

from mcp_migrate.engine.rule_ids import names_rule, unknown_rule
from mcp_migrate.text.source import BadInput
from mcp_migrate.workspace.config import configs_for, refusal
from mcp_migrate.workspace.projects import Project


class PathPatterns:
    """Patterns as in a .gitignore that lies in `folder`."""

    def __init__(self, folder: Path, patterns: list[str], given_in: Path | None = None) -> None:
        from pathspec import GitIgnoreSpec

        self.prefix = os.path.join(folder, "")
        try:
            self.spec = GitIgnoreSpec.from_lines([line[1:] if line.startswith("./") else line for line in patterns])
        except (re.error, ValueError) as error:
            raise BadInput(given_in or folder, f"invalid file pattern in {patterns}: {error}") from error

    def match(self, path: Path, ending: str = "") -> bool:
        return str(path).startswith(self.prefix) and self.spec.match_file(str(path)[len(self.prefix) :] + ending)


class Selection:
    def __init__(self, project: Project) -> None:
        settings = project.settings
        self._settings = settings
        self._select = settings.select
        self._ignore: list[str] = []
        self._per_file: list[tuple[PathPatterns, list[str]]] = []
        self._exclude: list[PathPatterns] = []
        self._exclude_flags: list[PathPatterns] = []
        unsafe_fixes = settings.unsafe_fixes
        for config in configs_for(project.root):
            folder = config.path.parent
            self._select = self._select or tuple(config.select)
            self._ignore += config.ignore
            for pattern, rules in config.per_file_ignores.items():
                self._per_file.append((PathPatterns(folder, [pattern], config.path), rules))
            if config.exclude:
                self._exclude.append(PathPatterns(folder, config.exclude, config.path))
            if unsafe_fixes is None:
                unsafe_fixes = config.unsafe_fixes
        self.unsafe_fixes = bool(unsafe_fixes)
        if settings.exclude:
            for folder in dict.fromkeys([Path.cwd(), *settings.paths]):
                patterns = [_from(folder, pattern) for pattern in settings.exclude]
                self._exclude_flags.append(PathPatterns(folder, patterns))

    def selects(self, rule: str) -> bool:
        return not self._select or names_rule(self._select, rule)

    def ignores(self, rule: str, path: Path) -> bool:
        if names_rule(self._settings.ignore, rule):
            return True
        if names_rule(self._ignore, rule) and not names_rule(self._settings.select, rule):
            return True
        return any(names_rule(rules, rule) and files.match(path) for files, rules in self._per_file)

    def excludes(self, path: Path) -> bool:
        """What the configuration excludes is still read when it is asked for by name."""
        if any(patterns.match(path) for patterns in self._exclude_flags):
            return True
        return any(patterns.match(path) and not self._asked_for(path, patterns) for patterns in self._exclude)

    def _asked_for(self, path: Path, excluded: PathPatterns) -> bool:
        around = [named for named in self._settings.paths if path.is_relative_to(named)]
        return any(excluded.match(named, "" if named == path else "/") for named in around)


def _from(folder: Path, pattern: str) -> str:
    """An absolute path, as shells complete them, becomes a pattern anchored at the folder."""
    is_inside = os.path.isabs(pattern) and Path(pattern).is_relative_to(folder)
    return f"/{Path(pattern).relative_to(folder).as_posix()}" if is_inside else pattern


def require_known_rules(project: Project, ids: Collection[str]) -> None:
    for config in configs_for(project.root):
        for pattern in config.rule_patterns:
            if complaint := unknown_rule(pattern, ids):
                raise refusal(config.file, pattern, complaint)


def in_scope(projects: list[Project]) -> list[Project]:
    """The group without its excluded files. Empty if the paths given touch none of it."""
    kept = []
    for project in projects:
        selection = Selection(project)
        paths = [path for path in project.paths if not selection.excludes(path)]
        if len(paths) < len(project.paths):
            project = project.reloaded()
            project.paths = paths
        if project.mentions_library:
            kept.append(project)
    return kept if any(map(is_asked_for, kept)) else []


def is_asked_for(project: Project) -> bool:
    return any(map(project.settings.covers, project.paths))
