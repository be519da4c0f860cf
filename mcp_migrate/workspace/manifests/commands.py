"""Commands that install packages or launch with them, in scripts, images, workflows and host configurations."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from mcp_migrate.edits import ReplaceText
from mcp_migrate.text.source import SourceFile, Span, reading_json
from mcp_migrate.workspace.manifests.base import Include, Manifest, Place, Role
from mcp_migrate.workspace.manifests.names import canonical
from mcp_migrate.workspace.manifests.pep508 import Requirement, name_in
from mcp_migrate.workspace.manifests.shell import QUOTED, STRING, Word, argument_lists, shell_words

PROGRAM = re.compile(r"(?<![\w.-])(?:pip[\d.x]*|uvx?|poetry|pdm|pipenv)(?=[ \t])|\$[({]?(?:PIP|UV)\b[)}]?")
INSTALLS = re.compile(r"(?:uv )?pip[\d.]* install|pipenv install")
ADDS = re.compile(r"(?:uv|poetry|pdm) add|pipx inject")
RUNS_TOOL = re.compile(r"uvx|uv tool (?:run|install)|pipx (?:run|install)")
SYNCS = re.compile(r"uv sync|uv pip sync|(?:poetry|pdm) (?:install|sync)")
FROM_FILE = {"-r", "--requirement", "--requirements", "--with-requirements", "-c", "--constraint", "--constraints"}
TAKE_A_VALUE = {
    *FROM_FILE,
    *("-e", "--editable", "--with-editable", "--with", "-w", "--from", "--spec", "-p", "--python", "-t", "--target"),
    *("-i", "--index", "--index-url", "--extra-index-url", "--default-index", "-f", "--find-links", "--prefix"),
    *("--directory", "--project", "--package", "--group", "-G", "--extra", "--optional", "--env-file", "--script"),
    *("--no-binary", "--only-binary", "--upgrade-package", "-P", "--refresh-package", "--reinstall-package"),
    *("--cache-dir", "--trusted-host", "--root", "--python-version", "--platform", "--timeout"),
}


class Argument(Requirement):
    def __init__(self, place: Place, word: Word, option: Word | None, start: int, end: int) -> None:
        """It is `word.value[start:end]`: a word may begin with its option, or list several."""
        offset = word.span.text.find(word.value)
        inner = Span(word.span.file, word.span.start + offset + start, word.span.start + offset + end)
        super().__init__(place, word.value[start:end], partial(Span, *(inner if offset >= 0 else word.span)))
        self._word, self._option, self._start, self._is_quoted = word, option, start, offset > 0

    def validate(self) -> None:
        """A word that is no requirement was misread, or is the shell's business."""

    def _respelt(self, start: int, end: int, text: str) -> list[ReplaceText]:
        word = self._word
        if self._is_quoted or not word.quote:
            return super()._respelt(start, end, text)
        value = word.value[: self._start + start] + text + word.value[self._start + end :]
        return [ReplaceText(word.span, f"{word.quote}{value}{word.quote}")]

    def with_neighbour(self, name: str, specifier: str) -> list[ReplaceText]:
        word, at = self._word, (self._option or self._word).span.start
        quote = word.span.text[0] if word.span.text[0] in QUOTED else word.quote * bool(specifier)
        option = f"--with{word.separator}" if word.quote or not quote else f"{quote}--with{quote}{word.separator}"
        text = f"{option * (self.place.group == 'launch')}{quote}{name}{specifier}{quote}{word.separator}"
        return [ReplaceText(Span(word.span.file, at, at), text)]


def read_commands(file: SourceFile, root: Path, own_names: set[str]) -> Manifest:
    """`own_names` are the names under which the project itself can be launched."""
    manifest = Manifest(file)
    manifest.runs_commands = True
    lines = (shell_words(file, each.start()) for each in PROGRAM.finditer(file.text))
    for words in filter(None, (*lines, *argument_lists(file))):
        _Command(manifest, words, root, own_names).read()
    # `uv pip install` is found at both of its programs.
    manifest.declarations = list({(each.span.start, each.name): each for each in manifest.declarations}.values())
    if manifest.declarations and file.path.suffix == ".json":
        _validate_json(file)
    return manifest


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
            self._install(self.operands[len(verb[0].split()) :], joins_project=verb.re is ADDS)
        elif verb := RUNS_TOOL.match(self.line):
            self._run_tool(self.operands[len(verb[0].split()) :])
        elif self.line.startswith("uv run"):
            self._launch(Role.REQUIRED, ("--with", "-w"), self.operands[2:])
            self.manifest.include_project(self.root)
        elif SYNCS.match(self.line):
            self.manifest.include_project(self.root)

    def _install(self, packages: list[Word], joins_project: bool) -> None:
        local = any(each.value.startswith((".", "/")) or each.value.endswith(".whl") for each in packages)
        together = (
            joins_project or local or any(name in (*FROM_FILE, "-e", "--editable") for name, _, _ in self.options)
        )
        if together:
            self.manifest.include_project(self.root)
            self.manifest.includes.append(Include(self.root / "requirements.txt"))
        # Resolved together with the project's own requirement, a word here can only narrow it.
        role = Role.CONSTRAINT if together and not joins_project else Role.REQUIRED
        for word in packages:
            self._declare(Place(self.manifest, role), word, None, 0, len(word.value))

    def _run_tool(self, operands: list[Word]) -> None:
        sources = [word for name, word, _ in self.options if name in ("--from", "--spec")]
        tool = next((each.value.removeprefix("--from=") for each in (*sources, *operands)), "")
        runs_code = any(each.value.endswith(".py") or ".py:" in each.value for each in operands)
        name = canonical(name_in(tool) or re.sub(r"(\.git)?(@.*)?$", "", tool.rstrip("/").rpartition("/")[2]))
        own = runs_code or tool.startswith((".", "/", "$")) or name in {*self.own_names, "python"}
        self._launch(
            Role.REQUIRED if own else Role.FOREIGN,
            ("--with", "-w", "--from", "--spec"),
            [] if " install" in self.line else operands,
        )
        if runs_code and not sources:
            self._declare(Place(self.manifest, Role.REQUIRED, "launch"), operands[0], None, 0, len(tool))
        elif not runs_code:
            self.manifest.include_project(self.root)

    def _launch(self, role: Role, options: tuple[str, ...], program: list[Word]) -> None:
        for name, word, option in self.options:
            if program and word.span.start > program[0].span.start:  # These are the program's own.
                return
            start = 0 if option else len(name) + 1
            # uv takes several, with commas between them.
            for each in (
                re.compile(r"(?:\[[^\]]*\]|,\s*[<>=!~]|[^,])+").finditer(word.value, start) if name in options else ()
            ):
                self._declare(Place(self.manifest, role, "launch"), word, option, *each.span())

    def _declare(self, place: Place, word: Word, option: Word | None, start: int, end: int) -> None:
        if name_in(word.value[start:end]):
            self.manifest.declarations.append(Argument(place, word, option, start, end))


def _validate_json(file: SourceFile) -> None:
    """Editors allow comments and trailing commas in their settings."""
    lenient = re.compile(rf"({STRING})|//[^\n]*|/\*(?s:.*?)\*/|,(?=\s*[\]}}])|\ufeff")
    with reading_json(file.path):
        json.loads(lenient.sub(lambda each: each[1] or "\n" * each[0].count("\n"), file.text))
