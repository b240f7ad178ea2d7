"""Which release of verl is installed, found without importing it."""

import re
from importlib import metadata


def installed_if_older_than(*release: int) -> str | None:
    """The installed version if it is older than `release`. `None` if it is not, or is absent."""
    try:
        version = metadata.version("verl")
    except metadata.PackageNotFoundError:
        return None
    numbers = tuple(int(number) for number in re.findall(r"\d+", version))
    return version if numbers < release else None
