"""Writing a group's changes to disk, all or none."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from mcp_migrate.migration import Change
from mcp_migrate.source import BadInput, read_bytes


def write(changes: list[Change]) -> None:
    """Every new text is first put beside its file; only then do they take their places."""
    staged: dict[Path, Path] = {}
    try:
        for path, before, after in changes:
            if (read_bytes(path) if path.exists() else None) != before:
                raise BadInput(path, "changed while we worked on it; nothing in its project was written")
            staged[path] = path.with_name(f".{path.name}.mcp-migrate")
            staged[path].write_bytes(after)
            if before is not None:
                shutil.copymode(path, staged[path])
        for path, stage in staged.items():
            os.replace(stage, path)
    except OSError as error:
        raise BadInput(path, f"{error.strerror}; nothing in its project was written") from error
    finally:
        for stage in staged.values():
            stage.unlink(missing_ok=True)
