"""A real Ray cluster on this machine. Ray probes outside addresses, so it gets only loopback."""

import contextlib
import fcntl
import os
import socket
import struct
import tempfile

ISOLATED = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]

_SIOCSIFFLAGS, _UP_AND_LOOPBACK = 0x8914, 0x49


@contextlib.contextmanager
def cluster_of(*nodes):
    """For a process that was started under `ISOLATED`. The first node is the head."""
    assert [
        name for _, name in socket.if_nameindex() if not name.startswith(("sit", "tunl", "ip6"))
    ] == ["lo"]
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _UP_AND_LOOPBACK))
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    import ray
    from ray.cluster_utils import Cluster

    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.environ["RAY_TMPDIR"] = folder
        cluster = Cluster()
        try:
            shared = {"node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20}
            started = [cluster.add_node(**shared, **n, include_dashboard=False) for n in nodes]
            ray.init(cluster.address, _node_ip_address="127.0.0.1", log_to_driver=False)
            yield cluster, started
        finally:
            ray.shutdown()
            cluster.shutdown()
