"""Commands that install packages or launch with them, in scripts, images, workflows and host configurations."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

from mcp_migrate.edits import Edit, ReplaceText
from mcp_migrate.text.patterns import regex
from mcp_migrate.text.source import BadInput, SourceFile, Span, reading_json
from mcp_migrate.workspace.manifests.base import Include, Manifest, Place, Role
from mcp_migrate.workspace.manifests.names import canonical
from mcp_migrate.workspace.manifests.pep508 import Requirement, name_in
from mcp_migrate.workspace.manifests.shell import PROGRAM, QUOTED, STRING, Word, argument_lists, commands_in
from mcp_migrate.workspace.manifests.versions import Versions

INSTALLS = regex(r"(?:uv )?pip[\d.]* install|pipenv install")
ADDS = regex(r"(?:uv|poetry|pdm) add|pipx inject")
CONDA_INSTALLS = regex(r"(?:conda|mamba|micromamba) (?:install|create)|pixi add")
RUNS_TOOL = regex(r"uvx|uv tool (?:run|install)|pipx (?:run|install)")
SYNCS = regex(r"uv sync|uv pip sync|(?:poetry|pdm) (?:install|sync)")
FROM_FILE = {"-r", "--requirement", "--requirements", "--with-requirements", "-c", "--constraint", "--constraints"}
TAKE_A_VALUE = {
    *FROM_FILE,
    *("-e", "--editable", "--with-editable", "--with", "-w", "--from", "--spec", "-p", "--python", "-t", "--target"),
    *("-i", "--index", "--index-url", "--extra-index-url", "--default-index", "-f", "--find-links", "--prefix"),
    *("--directory", "--project", "--package", "--group", "-G", "--extra", "--optional", "--env-file", "--script"),
    *("--no-binary", "--only-binary", "--upgrade-package", "-P", "--refresh-package", "--reinstall-package"),
    *("--cache-dir", "--trusted-host", "--root", "--python-version", "--platform", "--timeout"),
    *("--name", "--channel", "--feature"),
}
YAML_SIGN = regex(rf"{PROGRAM.pattern}|--with|\binstall\b|\buvx\b|additional_dependencies")
"""Without one of these, a file is not worth loading the parser for."""
SEVERAL = regex(r"(?:\[[^\]]*\]|,\s*[<>=!~]|[^,])+")
"""uv takes several requirements in one word, with commas between them."""


class Argument(Requirement):
    def __init__(self, place: Place, word: Word, option: Word | None, start: int, end: int) -> None:
        """It is `word.value[start:end]`: a word may begin with its option, or list several."""
        offset = word.span.text.find(word.value)
        inner = Span(word.span.file, word.span.start + offset + start, word.span.start + offset + end)
        super().__init__(place, word.value[start:end], partial(Span, *(inner if offset >= 0 else word.span)))
        self._word, self._option, self._start, self._is_quoted = word, option, start, offset > 0

    def validate(self) -> None:
        """A word that is no requirement was misread, or is the shell's business."""

    def _respelt(self, start: int, end: int, text: str) -> list[Edit]:
        word = self._word
        if self._is_quoted or not word.quote:
            return super()._respelt(start, end, text)
        value = word.value[: self._start + start] + text + word.value[self._start + end :]
        return [ReplaceText(word.span, f"{word.quote}{value}{word.quote}")]

    def with_neighbour(self, name: str, specifier: str) -> list[Edit]:
        word, at = self._word, (self._option or self._word).span.start
        quote = word.quote if specifier else ""
        if word.span.text[0] in QUOTED:
            quote = word.span.text[0]
        text = f"{quote}{name}{specifier}{quote}{word.separator}"
        if self.place.group == "launch":
            option = "--with" if word.quote else f"{quote}--with{quote}"
            text = option + word.separator + text
        return [ReplaceText(Span(word.span.file, at, at), text)]


class CondaArgument(Argument):
    @cached_property
    def versions(self) -> Versions | None:
        return Versions.parse_dialect(self._parts["versions"] or "") if self._parts else None


def read_commands(file: SourceFile, root: Path, own_names: set[str], is_python: bool = False) -> Manifest:
    """`own_names` are those under which the project itself can be launched. Of Python, only the shebang is read."""
    manifest = Manifest(file)
    manifest.runs_commands = True
    for words in _commands_of(manifest, is_python):
        if words:
            _Command(manifest, words, root, own_names).read()
    # `uv pip install` is found at both of its programs.
    manifest.declarations = list({(each.span.start, each.name): each for each in manifest.declarations}.values())
    if manifest.declarations and file.path.suffix == ".json":
        _validate_json(file)
    return manifest


def _commands_of(manifest: Manifest, is_python: bool) -> list[list[Word]]:
    file = manifest.file
    if file.path.suffix in (".yml", ".yaml"):
        return _read_yaml(manifest)
    if is_python:
        return list(commands_in(Span(file, 0, file.line_end(0))))
    return [*commands_in(Span(file, 0, len(file.text))), *argument_lists(file)]


def _read_yaml(manifest: Manifest) -> list[list[Word]]:
    """Declare the packages of pre-commit hooks, and return the commands."""
    file = manifest.file
    if not YAML_SIGN.search(file.text):
        return []
    from mcp_migrate.workspace.manifests.yaml_commands import commands_of, hook_packages
    from mcp_migrate.workspace.manifests.yaml_nodes import documents

    try:
        roots = documents(file)
    except BadInput:  # A template that is YAML only once it is filled in. Its commands still count.
        return [*commands_in(Span(file, 0, len(file.text))), *argument_lists(file)]
    for hook, (words, is_own) in enumerate(hook_packages(file, roots)):
        place = Place(manifest, Role.DEVELOPMENT if is_own else Role.FOREIGN, hook)
        manifest.declarations += [Argument(place, word, None, 0, len(word.value)) for word in words]
    return list(commands_of(file, roots))


class _Command:
    def __init__(self, manifest: Manifest, words: list[Word], root: Path, own_names: set[str]) -> None:
        self.manifest, self.root, self.own_names = manifest, root, own_names
        self.options: list[tuple[str, Word, Word | None]] = []
        """Each with its value, and the word that names it if that is another."""
        self.operands: list[Word] = []
        rest = iter(words)
        for word in rest:
            name, equals, _ = word.value.partition("=")
            if name in TAKE_A_VALUE and (value := word if equals else next(rest, None)):
                self.options.append((name, value, None if equals else word))
            elif not name.startswith("-"):
                self.operands.append(word)
        self.line = " ".join(self._program(words))

    def _program(self, words: list[Word]) -> Iterator[str]:
        """An argument list that is kept apart from its program shows by its words which it is."""
        names = [re.sub(r"^\$\W?(PIP|UV)\W?$", lambda each: each[1].lower(), one.value) for one in self.operands]
        start = next((index for index, name in enumerate(names) if PROGRAM.match(f"{Path(name).name} ")), None)
        if start is not None:
            self.operands = self.operands[start:]
            yield from (Path(names[start]).name, *names[start + 1 :])
        elif any(name == "--with" for name, _, _ in self.options):
            self.operands.insert(0, words[0])
            yield from ("uv" if names[:1] in (["run"], ["tool"]) else "uvx", *names)

    def read(self) -> None:
        if verb := INSTALLS.match(self.line) or ADDS.match(self.line):
            self._install(self.operands[len(verb[0].split()) :], joins_project=bool(ADDS.match(self.line)))
        elif CONDA_INSTALLS.match(self.line):
            self._install_with_conda(self.operands[2:])
        elif verb := RUNS_TOOL.match(self.line):
            self._run_tool(self.operands[len(verb[0].split()) :])
        elif self.line.startswith("uv run"):
            self._launch(Role.REQUIRED, ("--with", "-w"), self.operands[2:])
            self.manifest.include_project(self.root)
        elif SYNCS.match(self.line):
            self.manifest.include_project(self.root)

    def _install(self, packages: list[Word], joins_project: bool) -> None:
        is_local = any(word.value.startswith((".", "/")) or word.value.endswith(".whl") for word in packages)
        reads_files = any(name in (*FROM_FILE, "-e", "--editable") for name, _, _ in self.options)
        together = joins_project or is_local or reads_files
        if together:
            self.manifest.include_project(self.root)
            self.manifest.includes.append(Include(self.root / "requirements.txt"))
        # Resolved together with the project's own requirement, a word here can only narrow it.
        role = Role.CONSTRAINT if together and not joins_project else Role.REQUIRED
        for word in packages:
            self._declare(Place(self.manifest, role), word, None, 0, len(word.value))

    def _install_with_conda(self, packages: list[Word]) -> None:
        place = Place(self.manifest, Role.REQUIRED, "conda")
        for word in packages:
            spec = word.value.rpartition("::")[2]
            if name_in(spec):
                start = len(word.value) - len(spec)
                self.manifest.declarations.append(CondaArgument(place, word, None, start, len(word.value)))

    def _run_tool(self, operands: list[Word]) -> None:
        sources = [word for name, word, _ in self.options if name in ("--from", "--spec")]
        tool = next((each.value.removeprefix("--from=") for each in (*sources, *operands)), "")
        runs_code = any(each.value.endswith(".py") or ".py:" in each.value for each in operands)
        name = canonical(name_in(tool) or re.sub(r"(\.git)?(@.*)?$", "", tool.rstrip("/").rpartition("/")[2]))
        own = runs_code or tool.startswith((".", "/", "$")) or name in {*self.own_names, "python"}
        role = Role.REQUIRED if own else Role.FOREIGN
        program = [] if " install" in self.line else operands
        self._launch(role, ("--with", "-w", "--from", "--spec"), program)
        if runs_code and not sources:
            self._declare(Place(self.manifest, Role.REQUIRED, "launch"), operands[0], None, 0, len(tool))
        elif not runs_code:
            self.manifest.include_project(self.root)

    def _launch(self, role: Role, options: tuple[str, ...], program: list[Word]) -> None:
        for name, word, option in self.options:
            if program and word.span.start > program[0].span.start:  # These are the program's own.
                return
            if name not in options:
                continue
            start = 0 if option else len(name) + 1
            for requirement in SEVERAL.finditer(word.value, start):
                self._declare(Place(self.manifest, role, "launch"), word, option, *requirement.span())

    def _declare(self, place: Place, word: Word, option: Word | None, start: int, end: int) -> None:
        if name_in(word.value[start:end]):
            self.manifest.declarations.append(Argument(place, word, option, start, end))


def _validate_json(file: SourceFile) -> None:
    """Editors allow comments and trailing commas in their settings."""
    lenient = re.compile(rf"({STRING})|//[^\n]*|/\*(?s:.*?)\*/|,(?=\s*[\]}}])|\ufeff")
    with reading_json(file.path):
        json.loads(lenient.sub(lambda each: each[1] or "\n" * each[0].count("\n"), file.text))
