"""What was seen of a server, and what came of comparing two. Plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

Json = Any


class Absent(Enum):
    ABSENT = "absent"


ABSENT = Absent.ABSENT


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


class Problem(NamedTuple):
    side: str
    message: str
    log: list[str]
    rule: str = ""


class Verdict(str, Enum):
    SAME = "same"
    DIFFERS = "differs"
    FAILED = "failed"


@dataclass
class Description:
    source: str
    command: str
    sdk: str = ""
    transport: str = ""


@dataclass
class Report:
    old: Description
    new: Description
    differences: list[Difference] = field(default_factory=list)
    sdk_differences: list[Difference] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    compared: dict[str, int] = field(default_factory=dict)
    """How many subjects of each kind. Empty if a side could not be heard."""
    tools_called: list[str] = field(default_factory=list)
    tools_not_called: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_undecided: bool = False

    @property
    def verdict(self) -> Verdict:
        if self.differences or (self.problems and not self.is_undecided):
            return Verdict.DIFFERS
        return Verdict.FAILED if self.is_undecided else Verdict.SAME
