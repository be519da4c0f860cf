"""Telling from its last words which setting a program lacks."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import pairwise

from mcp_migrate.contract.launch import Launch
from mcp_migrate.output.stream import listed

COMPLAINT = re.compile(
    r"(?i)KeyError|required|missing|not (set|found|defined|provided|configured)|must|please|environ|\bset\b"
)
VARIABLE = re.compile(r"(?<![\w-])[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+(?!\w)|(?<=^KeyError: ')[A-Z]\w+")
ARGUMENTS = re.compile(r"arguments are required: (.+)|Missing (?:option|argument) '([^']+)'")
MISSING_FIELD = "[type=missing,"
SOURCE_LINE = "    "
MOST_GUESSES = 5


def wanted_variables(log: list[str], launch: Launch, defined: Collection[str]) -> list[str]:
    names = []
    for line in log:
        if COMPLAINT.search(line) and not line.startswith(SOURCE_LINE):
            names += VARIABLE.findall(line)
            names += [name for name in launch.variables if re.search(rf"\b{re.escape(name)}\b", line)]
    for field, line in pairwise(log):
        if MISSING_FIELD in line and field.isidentifier():
            names.append(field if field.isupper() else (launch.variable_prefix + field).upper())
    return [name for name in dict.fromkeys(names) if name not in defined]


def advice(log: list[str], launch: Launch, defined: Collection[str], command: str) -> str:
    """Empty if nothing points to a setting."""
    for line in log:
        if arguments := ARGUMENTS.search(line):
            wanted = (arguments[1] or arguments[2]).split(", ")
            example = " ".join(f"{name} VALUE" if name.startswith("-") else name.upper() for name in wanted)
            return f"It needs {_quoted(wanted)}. Give the whole command: `mcp-migrate verify -- {command} {example}`."
    if names := wanted_variables(log, launch, defined):
        return f"It needs {_quoted(names)}. {_how_to_pass(names)}"
    unset = [name for name in launch.variables if name not in defined][:MOST_GUESSES]
    if unset and not any("ImportError" in line or "ModuleNotFoundError" in line for line in log):
        return f"It may need {_quoted(unset)}, which its code reads. {_how_to_pass(unset[:1])}"
    return ""


def _quoted(names: list[str]) -> str:
    return listed([f"`{name}`" for name in names])


def _how_to_pass(names: list[str]) -> str:
    assignments = " ".join(f"{name}=VALUE" for name in names)
    return f"Both sides get your environment: run `{assignments} mcp-migrate verify ...`. A made-up value often does."
