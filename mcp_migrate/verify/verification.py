"""A whole run of `verify`: two sides, two environments, the same questions to each, and a report."""

from __future__ import annotations

import logging
import os
import shlex
from collections import Counter
from collections.abc import Callable

import anyio

from mcp_migrate.contract.knowledge import Knowledge
from mcp_migrate.output.stream import counted, listed
from mcp_migrate.verify import causes
from mcp_migrate.verify.calls import Call, is_read_only, read_calls, read_only_calls, subjects_of
from mcp_migrate.verify.commands import found_command, given_command
from mcp_migrate.verify.compare import differences, has_failed, with_text
from mcp_migrate.verify.environments import Installer
from mcp_migrate.verify.interview import LISTS, MODERN, Interview, Questions
from mcp_migrate.verify.options import Options
from mcp_migrate.verify.processes import Workplace, workplace
from mcp_migrate.verify.records import Answers, Description, Difference, Failure, Problem, Report, Subject
from mcp_migrate.verify.redaction import Redactor, dotenv_values
from mcp_migrate.verify.server import TRANSPORT, Server
from mcp_migrate.verify.sides import DOTENV, Original, Side

Say = Callable[[str], None]


def verify(knowledge: Knowledge, options: Options, say: Say) -> tuple[Report, Redactor]:
    """`say` is told each step. The report holds what the servers said, so it is shown only through the redactor."""
    calls = read_calls(options.calls) if options.calls else []
    # The client logs what it cannot parse, which would bypass the redactor.
    logging.disable()
    with workplace() as place:
        original = Original(knowledge, options, place.folder)
        run = Verification(options, place, original, calls, say)
        anyio.run(run.run)
    return run.report, run.redactor


class Verification:
    def __init__(self, options: Options, place: Workplace, original: Original, calls: list[Call], say: Say) -> None:
        self.options, self.place, self.calls, self.say = options, place, calls, say
        self.rules = original.knowledge.rules
        self.old, self.new = sides = original.sides(say)
        self.commands = {
            each.name: given_command(options.command, each, original.top) if options.command else found_command(each)
            for each in sides
        }
        self.descriptions = {
            each.name: Description(each.source, shlex.join(self.commands[each.name])) for each in sides
        }
        self.report = Report(self.descriptions["old"], self.descriptions["new"], notes=original.notes)
        files = [folder / DOTENV for each in sides for folder in (each.tree, each.project.root)]
        secrets = [*os.environ.items(), *(pair for each in files for pair in dotenv_values(each))]
        secrets += [(f"AUTH_HEADER {name}", value) for name, value in options.headers.items()]
        self.redactor = Redactor(secrets, {path: name for each in sides for path, name in _places(each).items()})
        paths = [*self.old.launch.http_paths, *self.new.launch.http_paths, "/"]
        self.http_paths = list(dict.fromkeys([*filter(None, [options.http_path]), *paths]))

    async def run(self) -> None:
        self.say(f"Installing the old side, from {self.old.source}")
        self.say(f"Installing the new side, from {self.new.source}")
        installers = [Installer(each, self.commands[each.name], self.options) for each in (self.old, self.new)]
        if add_sdk := not any(each.declared.has_sdk for each in installers):
            self.report.notes.append("The project does not declare `mcp`, so it was added to both sides.")
        async with anyio.create_task_group() as tasks:
            for installer in installers:
                tasks.start_soon(self._install, installer, add_sdk)
        self.report.problems.sort(key=lambda each: each.side != self.old.name)
        if self.report.problems:
            return
        # One after the other, since they may want the same port or files.
        old = await self._hear(self.old, self._first_questions)
        new = old and await self._hear(self.new, self._questions, old)
        if old and new:
            self._compare(old, new)
            await self._as_modern_client(new)

    def _if_known(self, rule: str) -> str:
        return rule if rule in self.rules else ""

    def _fail(self, side: Side, failure: Failure, rule: str = "", speaker: str = "") -> None:
        rule = rule or (causes.rule_in_log(failure.log) if side is self.new else "")
        message = f"{speaker}{'the' if speaker else 'The'} {side.name} server {failure.cause}."
        self.report.problems.append(Problem(side.name, message, failure.log, self._if_known(rule)))
        self.report.is_undecided |= side is self.old or not failure.is_own_fault

    async def _install(self, installer: Installer, add_sdk: bool) -> None:
        side = installer.side
        try:
            version = self.descriptions[side.name].sdk = await installer.install(add_sdk)
        except Failure as failure:
            return self._fail(side, failure)
        self.report.notes += installer.notes
        if side is self.new and version.partition(".")[0] in ("", "0", "1"):
            cause = f"is not on v2: what it declares installs {f'mcp {version}' if version else 'no mcp'}"
            self._fail(side, Failure(cause), "mcp-requirement")
        return None

    async def _first_questions(self, interview: Interview) -> None:
        await interview.list_everything()
        if self.options.call_read_only:
            self.calls = [*self.calls, *read_only_calls(interview.answers)]
        await interview.call(self.calls)

    async def _questions(self, interview: Interview) -> None:
        await interview.list_everything()
        await interview.call(self.calls)

    async def _hear(
        self, side: Side, questions: Questions, old: Answers | None = None, modern: bool = False
    ) -> Answers | None:
        again = f" again, for a {MODERN} client" * modern
        self.say(f"Starting the {side.name} server{again} (limit {self.options.timeout:g} s)")
        server = Server(side, self.commands[side.name], self.options, self.http_paths, modern)
        try:
            answers = await server.hear(questions)
        except Failure as failure:
            self._fail(side, failure, speaker=f"With a {MODERN} client, " * modern)
            wanted, had = (each.get(TRANSPORT, {}).get("port") for each in (server.answers, old or {}))
            if wanted and had and wanted != had:
                self.report.differences.append(Difference(TRANSPORT, ("port",), had, wanted, "ctor-transport"))
            return None
        finally:
            self.place.end_strays()
        transport = answers[TRANSPORT]
        if not modern:
            self.descriptions[side.name].transport = transport["kind"]
            self.http_paths.sort(key=lambda path: path != transport.get("path"))
            if server.stray_lines and transport["kind"] == "stdio":
                lines = counted(server.stray_lines, "line")
                self.report.notes.append(
                    f"The {side.name} server wrote {lines} of other text among its MCP messages, which some clients refuse."
                )
        return {
            subject: with_text(answer, lambda text: self._levelled(text, side)) for subject, answer in answers.items()
        }

    def _levelled(self, text: str, side: Side) -> str:
        """Without what differs only because the sides ran in two folders, or what the user said would differ."""
        for path, name in _places(side).items():
            text = text.replace(path, name)
        for pattern in self.options.ignore_text:
            text = pattern.sub("<ignored>", text)
        return text

    def _compare(self, old: Answers, new: Answers) -> None:
        report = self.report
        for each in differences(old, new):
            if cause := causes.harmless_cause(each, old, report.old.sdk, report.new.sdk):
                report.sdk_differences.append(each._replace(rule=self._if_known(cause.rule), reason=cause.reason))
            else:
                report.differences.append(each._replace(rule=self._if_known(causes.explaining_rule(each, old, new))))
        report.compared = dict(Counter(each.kind for each in {*old, *new}))
        made = [pair for pair in zip(subjects_of(self.calls), self.calls, strict=True) if pair[0] in new]
        outcomes = [(call.name, has_failed(old[subject])) for subject, call in made if call.kind == "tool"]
        tools, called = [each.name for each in old if each.kind == "tool"], list(dict(outcomes))
        report.tools_called = [each for each in tools if each in called]
        report.tools_not_called = [each for each in tools if each not in called]
        if unlisted := [each for each in called if each not in tools]:
            report.notes.append(f"The old server lists no tool called {listed(unlisted)}.")
        if failing := [each for each in report.tools_called if (each, False) not in outcomes]:
            report.notes.append(
                f"Every call of {listed(failing)} failed on the old side, so only errors were compared there."
            )
        for subject in (each for each in old if each.kind == "list" and each in new):
            report.problems.append(Problem("old", f"Neither server gave its {subject}, so that was not compared.", []))
            report.is_undecided = True

    async def _as_modern_client(self, new: Answers) -> None:
        """The new server must offer such a client what it offers the others. Only harmless calls are made again."""
        # After a call that changes something, a later one may succeed only because of it.
        is_stateless = all(each.kind != "tool" or is_read_only(new, each.name) for each in self.calls)

        def is_repeated(subject: Subject, call: Call) -> bool:
            succeeded = subject in new and not has_failed(new[subject])
            return (
                succeeded
                and is_read_only(new, call.name)
                and call.kind == "tool"
                and (is_stateless or "askedOfClient" in new[subject])
            )

        async def questions(interview: Interview) -> None:
            await interview.list_everything()
            await interview.call(self.calls, is_repeated)

        if not (modern := await self._hear(self.new, questions, modern=True)):
            return
        kinds = {"identity", "instructions", "list", *LISTS}
        failed = [subject for subject, answer in modern.items() if subject.kind == "call" and has_failed(answer)]
        before, after = ({k: v for k, v in each.items() if k.kind in kinds or k in failed} for each in (new, modern))
        for each in differences(before, after):
            if each.path[:1] != ("execution",):  # That protocol version has no such field.
                rule = (
                    "no-back-channel"
                    if "askedOfClient" in (new.get(each.subject) or ()) and each.subject in failed
                    else ""
                )
                reason = f"Both are the new server: first to a 2025 client, then to a {MODERN} client"
                self.report.differences.append(each._replace(rule=self._if_known(rule), reason=reason))


def _places(side: Side) -> dict[str, str]:
    return {str(side.project.root): "<project>", str(side.tree): "<repository>", str(side.environment): "<environment>"}
