"""How to get each way of confining code, for the machine that this runs on."""

import os
import sys

_DOCKER_FLAGS = "--security-opt seccomp=unconfined --security-opt apparmor=unconfined"
UNCONFINED = (
    "To run code unconfined, with your files and network open to it, pass isolation='none' "
    "(--isolation none)."
)


def how_to_get(method: str) -> str:
    """The advice for `landlock` or for `mount`."""
    if sys.platform != "linux":
        return "It needs Linux."
    if os.path.exists("/proc/sentry-meminfo"):
        if method == "landlock":
            return "gVisor has no Landlock."
        return "Use a gVisor (runsc) from 2024 or later, which has mount namespaces."
    if method == "landlock":
        return (
            "Use Linux 5.13 or later, with landlock in the kernel's lsm= list. In a container, "
            "use a seccomp profile that allows the landlock_* calls, as Docker's does from 23.0."
        )
    return (
        "Allow user namespaces (sysctl user.max_user_namespaces=15000; on Ubuntu also "
        "kernel.apparmor_restrict_unprivileged_userns=0). In Docker, add to `docker run`: "
        f"{_DOCKER_FLAGS}. In Kubernetes, set the container's seccompProfile and "
        "appArmorProfile to Unconfined."
    )


def how_to_confine(isolation: str) -> str:
    """The advice for a machine that cannot confine code as `isolation` asks."""
    if sys.platform != "linux":
        return UNCONFINED
    if isolation != "auto":
        return f"{how_to_get(isolation)} Or leave isolation at 'auto', which tries both methods."
    ways = [f"For {method}: {how_to_get(method)}" for method in ("landlock", "mount")]
    return " ".join(["Either of two methods is enough.", *ways, UNCONFINED])
