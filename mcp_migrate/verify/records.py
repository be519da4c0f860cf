"""What was seen of a project, and what came of comparing its sides. Plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

Json = Any
ABSENT = ...
"""Stands where a side has no value. JSON has no such thing, so it is never taken for one."""


class Subject(NamedTuple):
    """One thing that a server says, such as a tool's description or the answer to a call."""

    kind: str
    name: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}".rstrip()


Answers = dict[Subject, Json]


class Failure(Exception):
    """A side that could not be heard to the end. `cause` continues "The old server ..."."""

    def __init__(self, cause: str, log: list[str] | None = None, is_own_fault: bool = True) -> None:
        super().__init__(cause)
        self.cause, self.log, self.is_own_fault = cause, log or [], is_own_fault
        """If it is not the server's own fault, it says nothing about the port."""


class Difference(NamedTuple):
    subject: Subject
    path: tuple[str | int, ...]
    old: Json
    new: Json
    rule: str = ""
    reason: str = ""
    side: str = "new"
    clients: tuple[str, ...] = ()
    """The kinds of client that see it."""


class Problem(NamedTuple):
    side: str
    message: str
    log: list[str]
    rule: str = ""
    advice: str = ""
    blames_port: bool = False
    """Otherwise it only keeps something from being compared."""


class LostTest(NamedTuple):
    name: str
    side: str
    error: str
    rule: str = ""


@dataclass
class SuiteResult:
    command: str
    passed_before: int = 0
    failed_before: int = 0
    varying: list[str] = field(default_factory=list)
    lost: list[LostTest] = field(default_factory=list)
    is_one_test: bool = False
    """Whether the command named no tests, so that its exit code is all there is."""


class FixedRule(NamedTuple):
    rule: str
    summary: str
    places: int
    files: list[str]


class Leftover(NamedTuple):
    path: str
    line: int
    severity: str
    rule: str
    message: str


@dataclass
class Port:
    """What reading the code says, beside what running it does."""

    fixed: list[FixedRule] = field(default_factory=list)
    edited_otherwise: list[str] = field(default_factory=list)
    """The files that `fix` changes, and that the new side has with other content."""
    left: list[Leftover] = field(default_factory=list)


class Verdict(str, Enum):
    SAME = "same"
    DIFFERS = "differs"
    FAILED = "failed"


@dataclass
class Description:
    source: str
    command: str = ""
    sdk: str = ""
    transport: str = ""


@dataclass
class Report:
    sides: dict[str, Description]
    port: Port = field(default_factory=Port)
    differences: list[Difference] = field(default_factory=list)
    sdk_differences: list[Difference] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    compared: dict[str, int] = field(default_factory=dict)
    """How many subjects of each kind. Empty if no two servers were heard."""
    clients: list[str] = field(default_factory=list)
    """The kinds of client for which servers were compared."""
    times_called: int = 0
    """How many runs of a server were given the calls."""
    tools_called: list[str] = field(default_factory=list)
    tools_not_called: list[str] = field(default_factory=list)
    has_server: bool = False
    tests: SuiteResult | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def lost_tests(self) -> list[LostTest]:
        return self.tests.lost if self.tests else []

    @property
    def verdict(self) -> Verdict:
        if self.differences or self.lost_tests or any(problem.blames_port for problem in self.problems):
            return Verdict.DIFFERS
        return Verdict.FAILED if self.problems else Verdict.SAME
