"""What a sandbox is given, so that it runs exactly the code that the caller has."""

import importlib.util
import io
import zipfile
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

_PACKAGES = ("rewardbox", "rewardbox_envs", "rewardbox_daytona")


def requirements() -> list[str]:
    """rewardbox's own dependencies, at the versions that are installed here."""
    listed = map(Requirement, metadata.requires("rewardbox") or [])
    names = {r.name for r in listed if r.marker is None or r.marker.evaluate({"extra": ""})}
    return sorted(
        {f"{d.name}=={d.version}" for name in names for d in metadata.distributions(name=name)}
    )


def code() -> bytes:
    """A zip of the packages, and of the metadata through which they find each other."""
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in _PACKAGES:
            spec = importlib.util.find_spec(name)
            assert spec and spec.origin
            folder = Path(spec.origin).parent
            for path in sorted(folder.rglob("*")):
                if path.is_file() and "__pycache__" not in path.parts:
                    archive.writestr(str(path.relative_to(folder.parent)), path.read_bytes())
        ours = metadata.distribution("rewardbox")
        for name in ("METADATA", "entry_points.txt"):
            archive.writestr(
                f"rewardbox-{ours.version}.dist-info/{name}", ours.read_text(name) or ""
            )
    return content.getvalue()
