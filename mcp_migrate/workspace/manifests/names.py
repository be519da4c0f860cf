"""Names of packages."""

import re


def canonical(name: str) -> str:
    """As `packaging.utils` does it, which takes long to import."""
    return re.sub(r"[-_.]+", "-", name).lower()
