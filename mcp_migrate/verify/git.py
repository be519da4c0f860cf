"""Reading a repository without changing it."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from mcp_migrate.verify.options import CannotVerify


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root

    def _git(self, *arguments: str, index: Path | None = None, check: bool = True) -> str:
        environment = {**os.environ, "GIT_OPTIONAL_LOCKS": "0", **({"GIT_INDEX_FILE": str(index)} if index else {})}
        plain = ["--literal-pathspecs", "-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"]
        try:
            done = subprocess.run(
                ["git", *plain, *arguments],
                cwd=self.root,
                env=environment,
                capture_output=True,
                stdin=subprocess.DEVNULL,
            )
        except FileNotFoundError as error:
            raise CannotVerify("The project is in a git repository, but git is not installed.") from error
        if done.returncode and check:
            raise CannotVerify(f"git {arguments[0]} failed in {self.root}: {os.fsdecode(done.stderr).strip()}")
        return "" if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def commit(self, ref: str) -> str:
        """Empty if there is no such commit."""
        return self._git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}", check=False)

    def describe(self, commit: str) -> str:
        return self._git("log", "-1", "--no-show-signature", "--format=commit %h (%s)", commit)

    def is_shallow(self) -> bool:
        return self._git("rev-parse", "--is-shallow-repository") == "true"

    def is_clean(self, inner: Path) -> bool:
        return not self._git("status", "--porcelain", "--", inner.as_posix())

    def versions_of(self, inner: Path, limit: int) -> list[str]:
        """The newest first-parent commit of each state that the path has been in, newest first."""
        if not (head := self.commit("HEAD")):
            return []
        changes = self._git("rev-list", "--first-parent", f"--max-count={limit}", head, "--", inner.as_posix())
        return [head, *filter(None, (self.commit(f"{change}^") for change in changes.split()))][:limit]

    def files(self) -> list[Path]:
        """Tracked or not, less what git ignores. A submodule is listed as its folder."""
        names = self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
        return [self.root / name for name in dict.fromkeys(names) if name]

    def export(self, commit: str, folder: Path, inner: Path = Path()) -> None:
        """Write the commit's files below `inner` to their places under `folder`. `git archive` would leave some out."""
        folder.mkdir(parents=True)
        index = folder.with_suffix(".index")
        part = [f"--prefix={inner.as_posix()}/", f"{commit}:{inner.as_posix()}"] if inner.parts else [commit]
        self._git("read-tree", *part, index=index, check=not inner.parts)
        self._git("checkout-index", "--all", f"--prefix={folder.as_posix()}/", index=index)
        index.unlink(missing_ok=True)
