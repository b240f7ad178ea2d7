"""Where verl and OpenRLHF train: on a Ray cluster that is running, or else on this machine.

Ray waits for ever for a CPU or a GPU that it lacks, so those are counted before a trainer starts.
"""

import contextlib
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import preflight


class Needs(NamedTuple):
    """What a trainer reserves of Ray's resources. `settings` names what chooses its GPUs."""

    nodes: int
    gpus_per_node: int
    cpus_per_gpu: int
    other_cpus: int
    settings: str

    @property
    def cpus(self) -> int:
        return self.nodes * self.gpus_per_node * self.cpus_per_gpu + self.other_cpus


def cluster_address(given: str | None = None) -> str | None:
    """The cluster that `ray.init` would join, or `None` if it would start Ray on this machine."""
    from ray._private.utils import read_ray_address

    address = given or os.environ.get("RAY_ADDRESS") or read_ray_address()
    return None if address == "local" else address


def need_room(address: str | None, needs: Needs, reward_gpus: list[int]) -> None:
    if min(needs.nodes, needs.gpus_per_node) < 1:
        sys.exit(f"Training needs at least one node and one GPU. Raise {needs.settings}.")
    if reward_gpus and needs.nodes > 1:
        sys.exit(
            "On several nodes, the reward's GPUs belong to one server that every node calls. "
            "Leave them out here, and start that server as docs/cluster.md shows."
        )
    if address:
        with _joined(address) as nodes:
            _need_resources(address, [node["Resources"] for node in nodes], needs)
    elif needs.nodes > 1:
        sys.exit(
            f"Training on {needs.nodes} nodes needs a Ray cluster, and none is running here. "
            "Start one and set RAY_ADDRESS, as docs/cluster.md shows."
        )
    else:
        preflight.need_gpu(
            "TRL's recipes have --smoke, for the CPU.", needs.gpus_per_node, needs.settings
        )
    preflight.need_reward_gpus_apart(reward_gpus)


def _need_resources(address: str, nodes: list[dict[str, float]], needs: Needs) -> None:
    gpus = [int(node.get("GPU", 0)) for node in nodes]
    with_gpus = [node for node in nodes if node.get("GPU", 0) >= needs.gpus_per_node]
    if len(with_gpus) < needs.nodes:
        sys.exit(
            f"This run needs {needs.nodes} nodes with {needs.gpus_per_node} GPUs each, and the "
            f"nodes of the Ray cluster at {address} have {gpus}. "
            f"Add nodes, or lower {needs.settings}."
        )
    beside_gpus = needs.gpus_per_node * needs.cpus_per_gpu
    with_both = [node for node in with_gpus if node.get("CPU", 0) >= beside_gpus]
    cpus = [int(node.get("CPU", 0)) for node in nodes]
    if len(with_both) < needs.nodes or sum(cpus) < needs.cpus:
        sys.exit(
            f"This run reserves {needs.cpus} of Ray's CPUs, {beside_gpus} of them on each node "
            f"that trains, and the nodes at {address} have {cpus}. They need not be real cores, "
            f"so start each node with `ray start --num-cpus {beside_gpus + needs.other_cpus}`."
        )


def declare_enough_cpus(needs: Needs) -> None:
    """For a Ray that the trainer starts. Its CPUs are only a count, so a small machine will do."""
    from ray._private.utils import get_num_cpus

    detected = get_num_cpus(override_docker_cpu_warning=True)
    resources = json.loads(os.environ.get("RAY_OVERRIDE_RESOURCES") or "{}")
    if (cpus := resources.get("CPU", detected)) < needs.cpus:
        print(f"Ray counts {cpus} CPUs here. This run declares the {needs.cpus} that it reserves.")
        os.environ["RAY_OVERRIDE_RESOURCES"] = json.dumps(resources | {"CPU": needs.cpus})


def need_every_node_ready(
    address: str, tasks: Path, overrides: dict[str, Any], *also_read: str | None
) -> None:
    """Ray may put the trainer and its rewards on any node, so each must read and score.

    `also_read` holds the trainer's other inputs. Those that are not paths here are passed over.
    """
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    ray.cloudpickle.register_pickle_by_value(preflight)  # the nodes cannot import examples/
    server = os.environ.get(preflight.SERVER)
    shared = [tasks, *(Path(name) for name in also_read if name and Path(name).exists())]

    @ray.remote(num_cpus=0, max_calls=1, max_retries=0)
    def find_fault() -> str | None:
        try:
            preflight.need_packages(".", "rewardbox")
            preflight.need_shared(shared)
            preflight.need_same_server(server)
            preflight.need_scoring(tasks, **overrides)
        except SystemExit as refusal:
            return str(refusal)
        return None

    with _joined(address) as nodes:
        places = [NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in nodes]
        faults = ray.get([find_fault.options(scheduling_strategy=at).remote() for at in places])
    for node, fault in zip(nodes, faults, strict=True):
        if fault:
            sys.exit(f"On the node {node['NodeManagerAddress']}: {fault}")


@contextlib.contextmanager
def _joined(address: str) -> Iterator[list[dict[str, Any]]]:
    """Gives the cluster's nodes."""
    import ray

    try:
        ray.init(address, logging_level="error", log_to_driver=False)
    except ConnectionError as error:
        sys.exit(
            f"The Ray cluster at {address} cannot be joined: {error}\n"
            "Start it, or set RAY_ADDRESS=local to train on this machine alone."
        )
    try:
        yield [node for node in ray.nodes() if node["Alive"]]
    finally:
        ray.shutdown()
