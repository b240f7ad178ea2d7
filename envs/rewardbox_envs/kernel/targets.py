"""The GPUs that kernels can be checked for, with the figures of their makers' data sheets."""

from typing import NamedTuple

REGISTERS = 65_536  # of a processor
LAUNCH_SECONDS = 5e-6

_SHARE_OF_THE_BANDWIDTH = 0.88  # that a good kernel reaches


class Target(NamedTuple):
    """A model of GPU. A rate is for a second, and a product is one multiplication and one sum."""

    name: str
    capability: int
    shared_bytes: int  # the most for one program
    processors: int
    threads: int  # that a processor holds at once
    lanes: int  # the products of float32 that a processor makes in a cycle
    tensor_lanes: int  # those of float16 on its tensor cores, with sums in float32
    clock: float
    bandwidth: float  # in bytes
    memory_bytes: int
    cache_bytes: int

    @property
    def cycles_a_second(self) -> float:
        """Those of all its processors together."""
        return self.processors * self.clock

    def seconds_to_move(self, memory_bytes: float) -> float:
        return memory_bytes / (_SHARE_OF_THE_BANDWIDTH * self.bandwidth)

    def products_a_cycle(self, element_bytes: int, *, is_tf32: bool) -> float:
        """In one processor, for matrices with elements of that size."""
        if element_bytes < 4 or (element_bytes == 4 and is_tf32):
            return self.tensor_lanes * 2 / element_bytes
        return self.lanes if element_bytes == 4 else self.lanes / self.float64_slowness

    @property
    def float64_slowness(self) -> int:
        return 64 if self.capability % 10 else 2


TARGETS = {
    target.name: target
    for target in (
        Target("A100", 80, 166_912, 108, 2048, 64, 1024, 1.41e9, 2039e9, 80 << 30, 40 << 20),
        Target("A10", 86, 101_376, 72, 1536, 128, 512, 1.695e9, 600e9, 24 << 30, 6 << 20),
        Target("L40S", 89, 101_376, 142, 1536, 128, 512, 2.52e9, 864e9, 48 << 30, 96 << 20),
        Target("RTX4090", 89, 101_376, 128, 1536, 128, 256, 2.52e9, 1008e9, 24 << 30, 72 << 20),
        Target("H100", 90, 232_448, 132, 2048, 128, 2048, 1.83e9, 3350e9, 80 << 30, 50 << 20),
        Target("B200", 100, 232_448, 148, 2048, 128, 4096, 1.86e9, 8000e9, 180 << 30, 126 << 20),
    )
}


def nearest_to(capability: int) -> Target:
    return min(TARGETS.values(), key=lambda target: abs(target.capability - capability))
