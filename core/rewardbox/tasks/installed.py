"""Which release of a trainer is installed."""

from importlib import metadata

from packaging.version import Version


def installed_if_older(package: str, release: str) -> str | None:
    """A package's version if it is installed and older than `release`. Nothing is imported."""
    try:
        installed = metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
    is_older = Version(Version(installed).base_version) < Version(release)
    return installed if is_older else None
