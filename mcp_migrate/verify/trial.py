"""What the parts of one run share: the sides, the report, and how a failure gets into it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from mcp_migrate.contract.knowledge import Knowledge
from mcp_migrate.verify import wants
from mcp_migrate.verify.processes import Workplace
from mcp_migrate.verify.records import Description, Failure, Problem, Report
from mcp_migrate.verify.sides import Original, Side

Say = Callable[[str], None]


def rule_with_symptom(knowledge: Knowledge, line: str) -> str:
    for rule in knowledge.rules.values():
        if any(re.search(symptom, line) for symptom in rule.symptoms):
            return rule.id
    return ""


class Trial:
    def __init__(self, original: Original, place: Workplace, say: Say) -> None:
        self.knowledge, self.options, self.top = original.knowledge, original.options, original.top
        self.place, self.say = place, say
        self.sides = original.sides(say)
        self.old = self.sides[0]
        self.report = Report({side.name: Description(side.source) for side in self.sides}, original.port)
        self.report.has_server = bool(self.old.launch.serving)

    def note(self, text: str) -> None:
        if text not in self.report.notes:
            self.report.notes.append(text)

    def fail(
        self, side: Side, thing: str, failure: Failure, is_start: bool = False, is_comparable: bool = True
    ) -> None:
        """`is_comparable` is whether the old side did what this one cannot."""
        log = [side.without_paths(line) for line in failure.log]
        problem = Problem(side.name, f"The {side.its(thing)} {failure.cause}.", log)
        if side is not self.old:
            rule = self.likely_rule("", "\n".join([*log, failure.cause]))
            problem = problem._replace(rule=rule, blames_port=is_comparable and failure.is_own_fault)
        elif is_start and failure.is_own_fault:
            command = self.report.sides[side.name].command
            problem = problem._replace(advice=wants.advice(log, side.launch, os.environ, command))
        self.report.problems.append(problem)

    def likely_rule(self, error: str, traceback: str) -> str:
        """The rule whose symptom this is, or else one that `check` reports at a line of the traceback."""
        for line in [error, *reversed(traceback.splitlines())]:
            if rule := rule_with_symptom(self.knowledge, line):
                return rule
        lines = re.findall(r"""([\w.-]+\.py)(?::|", line )(\d+)""", traceback)
        for name, number in reversed(lines):
            for left in self.report.port.left:
                if (left.path.rpartition("/")[2], left.line) == (name, int(number)):
                    return left.rule
        return ""
