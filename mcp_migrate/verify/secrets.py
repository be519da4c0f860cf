"""The values that a run knows and must not print: where they come from, and which parts they have."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, unquote_plus

from mcp_migrate.verify.records import Json

SOUNDS_SECRET = re.compile("KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH|COOKIE|(?<![A-Z])PIN(?![A-Z])", re.IGNORECASE)
"""For variables, where a wrong guess costs little."""
SECRET_FIELD = (
    r"(?:(?:api|access|private|secret|account|signing|license)[-_]?key|secret|token|passw(?:or)?d|passphrase"
    r"|credentials?|authorization|signature|cookie)"
)
"""How the name of a field ends if its value is a secret."""
DOTENV_FILE = re.compile(r"\.env(rc)?([.-].*)?|.+\.env")
SAMPLE_FILE = re.compile(r"example|sample|template|dist")
ASSIGNMENT = re.compile(
    r"""(?ms)^[ \t]*(?:export[ \t]+)?([\w.]+)[ \t]*=[ \t]*(?:"((?:\\.|[^"])*?)"|'(.*?)'|([^\n]*?)(?:[ \t]+#[^\n]*)?$)"""
)
LOGIN = re.compile(r"://([^/:@\s]*)(?::(\S+))?@")
SCHEME_AND_TOKEN = re.compile(r"(?i)\b(Bearer|Basic|Token) (\S+)")
PAIR = re.compile(r"""([\w.-]+)=("[^"]*"|'[^']*'|[^&;,\s#]+)""")
PATH_TOKEN = re.compile(r"(?<=/)(?=[\w:-]*\d)[\w:-]{12,}")
DESCRIBE_THE_TERMINAL = {"USER", "LOGNAME", "SHELL", "TERM", "COLORTERM", "LANG", "LC_ALL", "EDITOR", "PAGER"}

Variable = tuple[str, str]


def is_secret_field(name: object) -> bool:
    return bool(re.search(f"{SECRET_FIELD}$", str(name), re.IGNORECASE))


def dotenv_files(folders: Iterable[Path]) -> list[Path]:
    """Such as `.env`, `.env.local` and `prod.env`."""
    paths = [path for folder in dict.fromkeys(folders) for path in sorted(folder.glob("*env*"))]
    return [path for path in paths if DOTENV_FILE.fullmatch(path.name) and path.is_file()]


def in_dotenv_files(folders: Iterable[Path]) -> Iterator[Variable]:
    for path in dotenv_files(folders):
        if SAMPLE_FILE.search(path.name):
            continue
        for name, double_quoted, single_quoted, bare in ASSIGNMENT.findall(path.read_text("utf-8-sig", "replace")):
            unescaped = double_quoted.replace("\\n", "\n").replace('\\"', '"')
            yield name, (unescaped or single_quoted or bare).strip()


def in_command(words: list[str]) -> Iterator[Variable]:
    """What follows an option such as `--api-key`."""
    pieces = [piece for word in words for piece in word.split("=", 1)]
    for option, value in pairwise(pieces):
        if is_secret_field(option) and not value.startswith("-"):
            yield option.lstrip("-"), value


def in_fields(data: Json) -> Iterator[Variable]:
    for name, value in _leaves(data, ""):
        if is_secret_field(name):
            yield name, value


def _leaves(data: Json, name: str) -> Iterator[Variable]:
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _leaves(value, key)
    elif isinstance(data, list):
        for value in data:
            yield from _leaves(value, name)
    else:
        yield name, str(data)


def parts_of(name: str, value: str) -> Iterator[tuple[str, bool]]:
    """The value and whatever a program may take out of it, each with whether its name suggests a secret."""
    if name in DESCRIBE_THE_TERMINAL:
        return
    is_secret = bool(SOUNDS_SECRET.search(name))
    yield value, is_secret
    for inner_name, inner in _pieces(value, is_secret):
        if len(inner) < len(value):
            yield from parts_of(inner_name, inner)


def _pieces(value: str, is_secret: bool) -> Iterator[Variable]:
    if value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            yield from _leaves(json.loads(value), "secret" if is_secret else "")
            return
    lines = value.splitlines()
    if len(lines) > 1:
        yield from (("", line.strip()) for line in lines)
        return
    for user, password in LOGIN.findall(value):
        yield from (("", unquote(user)), ("password", unquote(password)))
    for scheme, token in SCHEME_AND_TOKEN.findall(value):
        yield "token", token
        if scheme.lower() == "basic":
            with suppress(ValueError):
                yield "credentials", base64.b64decode(token).decode()
    for key, text in PAIR.findall(value):
        yield from ((key, unquote(text.strip("\"'"))), (key, unquote_plus(text)))
    if "://" in value:
        yield from (("token", segment) for segment in PATH_TOKEN.findall(value))
    elif is_secret:
        yield from (("", item.strip()) for item in re.split("[,;:]", value))
