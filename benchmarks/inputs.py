"""The trees that the benchmarks run on. They are built once, under a folder of the caller's choice."""

import shutil
import subprocess
import tarfile
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).parent
# Not `pip download`, which runs the project's build code. Every project admits Python 3.12.
FETCH_SOURCE = "uv tool run -q unearth --no-binary --python-version 3.12 --download"
MANIFEST = '[project]\nname = "big"\nversion = "1"\ndependencies = ["mcp>=1.2"]\n'
HEADER = "from mcp import ClientSession\nfrom mcp.server.fastmcp import FastMCP\n\nmcp = FastMCP('big', port=9000)\n"
BLOCK = '''

def check_{n}(text):
    if not text:
        raise ValueError("text {n} is empty")
    return text.strip()


@mcp.tool()
async def tool_{n}(text: str) -> str:
    """Tool number {n}."""
    return check_{n}(text)


async def failed_{n}(session: ClientSession):
    result = await session.call_tool("tool_{n}", {{}})
    return result.isError
'''


def built(folder: Path, build: Callable[[Path], None]) -> Path:
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        build(partial)
        partial.rename(folder)
    return folder


def projects(home: Path, listing: str = "projects") -> list[Path]:
    """The source releases that this list beside us names. They are only ever read."""

    def download(folder: Path) -> None:
        for pin in (line for line in (HERE / f"{listing}.txt").read_text().splitlines() if "==" in line):
            subprocess.run([*FETCH_SOURCE.split(), folder, pin], check=True, stdout=subprocess.DEVNULL)
        for archive in folder.glob("*.tar.gz"):
            with tarfile.open(archive) as opened:
                opened.extractall(folder, filter="data")
            archive.unlink()

    return sorted(built(home / listing, download).iterdir())


def monorepo(home: Path, copies: int) -> Path:
    def copy(folder: Path) -> None:
        for number in range(copies):
            for project in projects(home):
                shutil.copytree(project, folder / f"team{number}" / project.name)

    return built(home / f"monorepo-{copies}", copy)


def one_project(home: Path, modules: int) -> Path:
    """One server whose tools are spread over that many modules of about 15 kB."""

    def write(folder: Path) -> None:
        (folder / "big").mkdir()
        (folder / "pyproject.toml").write_text(MANIFEST)
        (folder / "big" / "__init__.py").write_text(HEADER)
        (folder / "big" / "__main__.py").write_text("from big import mcp\n\nmcp.run('sse')\n")
        for index in range(modules):
            body = "".join(BLOCK.format(n=index * 40 + n) for n in range(40))
            (folder / "big" / f"part{index}.py").write_text(
                f"from mcp import ClientSession\n\nfrom big import mcp\n{body}"
            )

    return built(home / f"project-{modules}", write)


def one_module(home: Path, kilobytes: int) -> Path:
    def write(folder: Path) -> None:
        body = "".join(BLOCK.format(n=n) for n in range(kilobytes * 1000 // len(BLOCK)))
        (folder / "pyproject.toml").write_text(MANIFEST)
        (folder / "server.py").write_text(f"{HEADER}{body}\n\nmcp.run('sse')\n")

    return built(home / f"module-{kilobytes}", write)


def without_mcp(home: Path, files: int) -> Path:
    def write(folder: Path) -> None:
        text = Path(shutil.__file__).read_text()[:8000].rpartition("\n\n\n")[0]
        (folder / "pyproject.toml").write_text(MANIFEST.replace('"mcp>=1.2"', ""))
        for index in range(files):
            (folder / f"package{index // 25}").mkdir(exist_ok=True)
            (folder / f"package{index // 25}" / f"module{index}.py").write_text(text)

    return built(home / f"plain-{files}", write)
