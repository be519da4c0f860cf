"""What is known about the code outside a project. Whatever is not listed here may do anything."""

from __future__ import annotations

import ast

from mcp_migrate.api import Program, parent


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


PURE = _names(
    """
    abc annotated_types ast base64 binascii bisect builtins calendar cmath collections colorsys contextlib.suppress
    copy csv dataclasses datetime dateutil decimal difflib enum fnmatch fractions functools hashlib heapq hmac html
    http.HTTPStatus io.BytesIO io.StringIO ipaddress itertools json keyword logging loguru math mcp.types numbers
    operator os.environ os.getenv os.linesep os.path.basename os.path.dirname os.path.join os.path.normpath
    os.path.splitext os.sep pathlib.PurePath pathlib.PurePosixPath platform pprint pydantic pytz random re secrets shlex
    statistics string struct structlog sys.maxsize sys.platform sys.stderr sys.version sys.version_info textwrap time
    tomllib traceback typing typing_extensions unicodedata urllib.parse uuid warnings yaml zlib zoneinfo
    mcp.server.fastmcp.exceptions mcp.server.fastmcp.prompts.base mcp.server.fastmcp.utilities mcp.shared.exceptions
    """
)
"""Modules and names that work on their arguments alone, apart from logging, the clock and chance."""
NOT_PURE = _names(
    """
    builtins.__import__ builtins.eval builtins.exec builtins.globals builtins.input builtins.open
    logging.FileHandler os.environ.pop os.environ.setdefault os.environ.update random.seed
    """
)
READING = _names(
    """
    anyio.fail_after anyio.move_on_after anyio.Path anyio.sleep asyncio.sleep asyncio.timeout asyncio.wait_for
    contextlib.closing glob httpx.AsyncClient httpx.Client httpx.get httpx.head httpx2.AsyncClient httpx2.Client
    httpx2.get httpx2.head jsonschema mcp.server.auth.middleware.auth_context.get_access_token os.access os.fspath
    os.getcwd os.listdir os.path os.scandir os.stat os.walk pathlib.Path requests.get requests.head
    shutil.disk_usage shutil.which sqlite3.connect urllib.request.url2pathname
    anyio.to_thread.run_sync asyncio.to_thread
    """
)
"""These look at the world, and leave it as it is."""
FETCHING = _names("httpx.get httpx.head httpx2.get httpx2.head requests.get requests.head")
"""Each call of these reads over a connection of its own."""
VARYING = _names(
    """
    datetime.datetime.now datetime.datetime.utcnow random secrets time.monotonic time.perf_counter time.time
    time.time_ns uuid.uuid1 uuid.uuid4
    """
)
"""These give another result each time."""


def is_among(name: str, table: frozenset[str]) -> bool:
    """Whether the table has this dotted name, or the module or class that it belongs to."""
    while name and name not in table:
        name = name.rpartition(".")[0]
    return bool(name)


def is_pure(name: str) -> bool:
    return is_among(name, PURE) and name not in NOT_PURE


def outside_names(program: Program, name: ast.expr) -> set[str]:
    """What the whole dotted name that begins here means, if it is from outside the project."""
    holder = parent(name)
    if isinstance(holder, ast.Attribute) and program.symbols(holder):
        return outside_names(program, holder)
    return program.symbols(name)
