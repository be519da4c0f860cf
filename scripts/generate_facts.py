"""Write rules/sdk/v1.json and v2.json from the real SDK releases. Needs uv.

v2.json describes the newest 2.x. What 2.3 lacks of that is listed for the tests, which keep it out of our fixes.
"""

import json
import subprocess
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
TARGET = HERE.parent / "rules" / "sdk"
NEWER = HERE.parent / "fixtures" / "newer-than-2.3.txt"


def describe(requirement: str) -> dict[str, Any]:
    command = ["uv", "run", "-q", "--no-project", "--isolated", "-p", "3.11", "--with", requirement]
    facts: dict[str, Any] = json.loads(subprocess.check_output([*command, str(HERE / "describe_sdk.py")]))
    return facts


def flattened(facts: dict[str, Any]) -> set[str]:
    """Every name, member and parameter, as `module.name`, `Class.member` and `function(parameter)`."""
    callables = dict(facts["functions"])
    for cls, description in facts["classes"].items():
        for base in [*reversed(description["bases"]), cls]:
            members = facts["classes"].get(base, {}).get("members", {})
            callables.update({f"{cls}.{name}": member for name, member in members.items()})
    found = {*callables, *(f"{module}.{name}" for module, names in facts["modules"].items() for name in names)}
    for name, member in callables.items():
        if isinstance(member, dict):
            found.update(f"{name}({parameter})" for parameter in member["parameters"])
    return found


def packed(exports: dict[str, str]) -> str:
    """A module's names as one string, which costs nothing to load: `home`, or `name=home` where the two differ."""
    return " ".join(home if home.rpartition(".")[2] == name else f"{name}={home}" for name, home in exports.items())


def write(name: str, facts: dict[str, Any]) -> None:
    """One entry a line: compact, yet a new release gives a diff that can be read."""
    facts = facts | {"modules": {module: packed(exports) for module, exports in facts["modules"].items()}}
    sections = []
    for key, section in facts.items():
        if isinstance(section, dict):
            rows = (json.dumps({entry: section[entry]}, separators=(",", ":"))[1:-1] for entry in sorted(section))
            sections.append(f'"{key}":{{\n' + ",\n".join(rows) + "\n}")
        else:
            sections.append(f'"{key}":{json.dumps(section, indent=0)}')
    (TARGET / name).write_text("{\n" + ",\n".join(sections) + "\n}\n")


def trimmed(v2: dict[str, Any], v1: dict[str, Any]) -> dict[str, Any]:
    """Leave out what is new in v2 and private: the file is read at every start."""
    old = {name.replace(".fastmcp", ".mcpserver") for name in flattened(v1)} | flattened(v1)

    def wanted(name: str) -> bool:
        return name in old or ("._" not in name and not name.startswith("mcp_types")) or name.endswith("__")

    kept = {key: {name: v2[key][name] for name in filter(wanted, v2[key])} for key in ("classes", "functions")}
    for cls, description in kept["classes"].items():
        description["members"] = {name: it for name, it in description["members"].items() if wanted(f"{cls}.{name}")}
    kept["modules"] = {module: names for module, names in v2["modules"].items() if not module.startswith("mcp_types")}
    return {**v2, **kept}


if __name__ == "__main__":
    v1 = describe("mcp[cli,ws]==1.30.0")
    floor, newest = (trimmed(describe(f"mcp[cli]{releases}"), v1) for releases in ("==2.3.0", ">=2.3,<3"))
    write("v1.json", v1)
    write("v2.json", newest)
    NEWER.write_text("".join(f"{each}\n" for each in sorted(flattened(newest) - flattened(floor))))
