"""Hearing each side's server with each kind of client, and comparing what they said."""

from __future__ import annotations

import os
from collections import Counter

from mcp_migrate.output.stream import counted, listed
from mcp_migrate.verify.calls import Call, subjects_of
from mcp_migrate.verify.compare import are_equal, differences, has_failed, with_text
from mcp_migrate.verify.endpoints import endpoints_of
from mcp_migrate.verify.interview import CHANGES, PROTOCOL, Script
from mcp_migrate.verify.options import DEFAULT, LEGACY
from mcp_migrate.verify.records import Answers, Difference, Failure, Problem
from mcp_migrate.verify.server import TRANSPORT, Server
from mcp_migrate.verify.sides import Side
from mcp_migrate.verify.trial import Trial
from mcp_migrate.verify.wants import wanted_variables
from mcp_migrate.verify.wording import CLIENTS

MODERN = "2026-07-28"
OF_THE_HANDSHAKE = {
    "capabilities": (),
    "protocol": (),
    "transport": ("stateless", "jsonResponse"),
    "tool": ("execution",),
}
"""What 2026-07-28 no longer has, or has in another form: whole subjects, or these fields of them."""


class Hearings:
    def __init__(self, trial: Trial, commands: dict[str, list[str]], calls: list[Call]) -> None:
        self.trial, self.report, self.options = trial, trial.report, trial.options
        self.commands, self.calls = commands, calls
        self.endpoints = endpoints_of([side.launch for side in trial.sides], self.options.http_path)

    async def compare(self, old: Side, others: list[Side]) -> None:
        """One server runs at a time, since they may want the same port or files."""
        self._announce(1 + len(others))
        before: Answers | None = None
        for client in self.options.clients:
            before = await self._hear_old(old, client, before)
            if not before:
                await self._start_alone(others, client)
                return
            others = [side for side in others if await self._hear_new(side, client, before)]
            if not others:
                return
        self._say_who_sees()

    def _say_who_sees(self) -> None:
        for index, found in enumerate(self.report.differences):
            if found.clients == (DEFAULT,) and len(self.report.clients) > 1:
                reason = f"For {CLIENTS[DEFAULT]}, which speaks {MODERN} where a server offers it"
                self.report.differences[index] = found._replace(reason=reason)

    def _announce(self, servers: int) -> None:
        if self.calls or self.options.call_read_only:
            clients = len(self.options.clients)
            how = f"on {servers} servers, by {counted(clients, 'kind')} of client"
            self.trial.say(f"Each call will be made {servers * clients} times: {how}")

    async def _hear_old(self, old: Side, client: str, earlier: Answers | None) -> Answers | None:
        script = Script(client, self.calls, guesses=self.options.call_read_only and not earlier)
        server = self._server(old, script)
        try:
            answers = await self._hear(server)
        except Failure as failure:
            if earlier and not server.has_answered:
                self.trial.note(
                    f"The old server does not start for {CLIENTS[client]}, as early 1.x releases do not. "
                    f"What it said to {CLIENTS[LEGACY]} was used instead."
                )
                return earlier
            self.trial.fail(old, "server", failure, is_start=not server.has_answered)
            return None
        self.calls = script.calls
        return answers

    async def _start_alone(self, others: list[Side], client: str) -> None:
        """With nothing to compare it with, a new server can still show whether it gets as far as the old one."""
        old_log = self.report.problems[-1].log
        if not self.report.problems[-1].advice:
            return
        for side in others:
            try:
                await self._hear(self._server(side, Script(client)))
            except Failure as failure:
                log = [side.without_paths(line) for line in failure.log]
                wanted = [wanted_variables(lines, side.launch, os.environ) for lines in (old_log, log)]
                if log[-1:] == old_log[-1:] or (wanted[0] and wanted[0] == wanted[1]):
                    self.trial.note(f"The {side.its('server')} installs, and stops at the same point as the old one.")
                else:
                    self.trial.fail(side, "server", failure, is_comparable=False)
            else:
                self.trial.note(f"The {side.its('server')} starts and answers. No call was made.")

    async def _hear_new(self, side: Side, client: str, before: Answers) -> bool:
        server = self._server(side, Script(client, self.calls, expected_changes=before.get(CHANGES, [])))
        try:
            after = await self._hear(server)
        except Failure as failure:
            if client == DEFAULT:
                failure.cause += f", with {CLIENTS[client]}"
            self.trial.fail(side, "server", failure)
            had, wanted = before[TRANSPORT].get("port"), server.answers.get(TRANSPORT, {}).get("port")
            if had and wanted:
                self._keep_differences(side, client, {TRANSPORT: {"port": had}}, {TRANSPORT: {"port": wanted}})
            return False
        if after[PROTOCOL] >= MODERN:
            before, after = _in_modern_terms(before), _in_modern_terms(after)
        self._keep_differences(side, client, before, after)
        if not self.report.compared:
            self._keep_coverage(before, after)
        if client not in self.report.clients:
            self.report.clients.append(client)
        return True

    def _server(self, side: Side, script: Script) -> Server:
        return Server(side, self.commands[side.name], self.options, self.endpoints, script)

    async def _hear(self, server: Server) -> Answers:
        side, script = server.side, server.script
        self.trial.say(
            f"Starting the {side.its('server')} for {CLIENTS[script.client]} (limit {self.options.timeout:g} s)"
        )
        side.reset()
        try:
            answers = await server.hear()
        finally:
            self.trial.place.end_strays()
            if server.has_answered and script.calls:
                self.report.times_called += 1
        transport = answers[TRANSPORT]
        self.report.sides[side.name].transport = transport["kind"]
        self.endpoints.sort(key=lambda endpoint: endpoint != (transport["kind"], transport.get("path")))
        if server.stray_lines and transport["kind"] == "stdio":
            self.trial.note(
                f"The {side.its('server')} wrote other text among its MCP messages, which some clients refuse."
            )
        return {subject: with_text(said, lambda text: self._levelled(text, side)) for subject, said in answers.items()}

    def _levelled(self, text: str, side: Side) -> str:
        text = side.without_paths(text)
        for pattern in self.options.ignore_text:
            text = pattern.sub("<ignored>", text)
        return text

    def _keep_differences(self, side: Side, client: str, before: Answers, after: Answers) -> None:
        releases = self.report.sides[self.trial.old.name].sdk, self.report.sides[side.name].sdk
        for found in differences(before, after):
            rule, reason = self.trial.knowledge.explain_difference(found[:4], before, after, releases)
            known = self.report.sdk_differences if reason else self.report.differences
            _add(known, found._replace(rule=rule, reason=reason, side=side.name, clients=(client,)))

    def _keep_coverage(self, old: Answers, new: Answers) -> None:
        report = self.report
        report.compared = dict(Counter(subject.kind for subject in {*old, *new}))
        called, succeeded = [], set()
        for subject, call in zip(subjects_of(self.calls), self.calls, strict=True):
            if call.replies and "askedOfClient" not in old[subject]:
                self.trial.note(f"The old server asked nothing during `{subject}`, so its answers were not used.")
            if call.kind == "tool" and subject in new:
                called.append(call.name)
                if not has_failed(old[subject]):
                    succeeded.add(call.name)
        tools = [subject.name for subject in old if subject.kind == "tool"]
        report.tools_called = [name for name in tools if name in called]
        report.tools_not_called = [name for name in tools if name not in called]
        if unlisted := [name for name in dict.fromkeys(called) if name not in tools]:
            self.trial.note(f"The old server lists no tool called {listed(unlisted)}.")
        if failing := [name for name in report.tools_called if name not in succeeded]:
            self.trial.note(
                f"Every call of {listed(failing)} failed on the old side, so only errors were compared there."
            )
        for subject in old:
            if subject.kind == "list" and subject in new:
                report.problems.append(
                    Problem("old", f"Neither server gave its {subject}, so that was not compared.", [])
                )


def _add(known: list[Difference], found: Difference) -> None:
    """What both kinds of client see is one difference."""
    for index, other in enumerate(known):
        if (other.subject, other.path, other.side) == (found.subject, found.path, found.side) and are_equal(
            [other.old, other.new], [found.old, found.new]
        ):
            known[index] = other._replace(clients=other.clients + found.clients)
            return
    known.append(found)


def _in_modern_terms(answers: Answers) -> Answers:
    kept = {}
    for subject, answer in answers.items():
        if subject.kind not in OF_THE_HANDSHAKE:
            kept[subject] = answer
        elif fields := OF_THE_HANDSHAKE[subject.kind]:
            kept[subject] = {key: value for key, value in answer.items() if key not in fields}
    return kept
