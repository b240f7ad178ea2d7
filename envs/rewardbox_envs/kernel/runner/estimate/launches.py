"""The time of a launch, which is near that of the resource that it needs for longest."""

import functools
import math
from collections import defaultdict
from typing import Any

import numpy as np

from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.runner import inspection
from rewardbox_envs.kernel.runner.estimate import blocks, census, sharing
from rewardbox_envs.kernel.runner.estimate.blocks import SECTOR_BYTES, WARP
from rewardbox_envs.kernel.runner.lowering import Lowerer
from rewardbox_envs.kernel.runner.replay import Launch, Replay
from rewardbox_envs.kernel.runner.simulator.flows import ATOMICS
from rewardbox_envs.kernel.runner.simulator.ir import Operation
from rewardbox_envs.kernel.runner.simulator.memory import AddressSpace, Buffer
from rewardbox_envs.kernel.runner.simulator.simulation import Simulation
from rewardbox_envs.kernel.targets import LAUNCH_SECONDS, REGISTERS, Target

_MOST_REGISTERS, _MOST_RESIDENT = 255, 24  # of a thread, and programs on a processor
_CYCLES_TO_START = 1.5  # for each program, on the whole GPU
_CACHE_BYTES_A_CYCLE = 16  # from the second cache to each processor, at the least
_CYCLES_FOR_AN_ATOMIC = 2  # on one address
_SLOWNESS_OF_SPILLS = 4
_FIRST_CACHE_BYTES = 64 << 10
_USABLE_CACHE = 0.5
_OVERLAP = 3  # times add up as in a norm of this order


def seconds_of(replay: Replay, lowerer: Lowerer, target: Target, configs: int) -> float:
    """Each launch takes its fastest config, of the first few. Raises `Uncountable`."""
    known: dict[str, float] = {}
    total = 0.0
    for launch in replay.launches:
        if (key := _key_of(launch)) not in known:
            known[key] = _fastest(launch, lowerer, target, configs)
        total += LAUNCH_SECONDS + known[key]
    return total


def _key_of(launch: Launch) -> str:
    def outline(value: Any) -> Any:
        return (value.shape, value.stride(), value.dtype) if wire.tensors_in(value) else value

    parts = (
        [id(v.kernel), v.grid, *map(outline, wire.leaves(v.arguments))] for v in launch.variants
    )
    return str([*parts])


def _fastest(launch: Launch, lowerer: Lowerer, target: Target, configs: int) -> float:
    """A config that seems not to fit is taken only if none does, since one is known to."""
    found = []
    for number, (first, simulation) in enumerate(inspection.runnable(launch, lowerer)):
        if number == configs:
            break
        if not math.prod(first.grid):
            return 0.0
        work = Work(simulation)
        for variant in launch.variants:
            if inspection.work_key(variant) == inspection.work_key(first):
                warps = variant.arguments.get("num_warps") or 4
                stages = max(1, variant.arguments.get("num_stages", 3) or 1)
                is_too_large = blocks.shared_bytes_of(work.blocks, stages) > target.shared_bytes
                found.append((is_too_large, work.seconds_on(target, warps, stages)))
    return min(found)[1]


def _cache_rate(target: Target) -> float:
    return max(_CACHE_BYTES_A_CYCLE, 2 * target.bandwidth / target.cycles_a_second)


class Work:
    """What one config of a launch does, whatever its warps and stages are."""

    def __init__(self, launch: Simulation) -> None:
        self._count, self._runs = math.prod(launch.grid), census.runs_of(launch)
        self.blocks = [*self._runs]
        accesses = {
            operation: float(self._runs[block].mean()) * self._count
            for block in self.blocks
            for operation in block.operations
            if operation.name in AddressSpace.OPERATIONS
        }
        seen = launch.follow(self._count * 3 // 7).fullest
        for program in (0, self._count - 1):
            if any(times and access not in seen for access, times in accesses.items()):
                seen = launch.follow(program).fullest | seen
        self._launch, self._times = launch, accesses
        self._traffic = {each: blocks.traffic_of(each, seen.get(each)) for each in accesses}

    def seconds_on(self, target: Target, warps: int, stages: int) -> float:
        registers = blocks.registers_of(self.blocks, warps)
        most_registers = min(_MOST_REGISTERS, REGISTERS / (WARP * warps))
        resident = self._resident(target, warps, stages, min(registers, most_registers))
        costs = [blocks.cost_of(b, self._traffic, target, warps, stages) for b in self.blocks]
        *units, latency = np.array(costs).T @ np.array([*self._runs.values()])  # by program
        busiest = math.ceil(self._count / target.processors)  # programs, on one processor
        waves = math.ceil(busiest / resident)
        on_a_processor = [
            *(busiest * unit.mean() for unit in units),
            max(waves * latency.mean(), latency.max()),
        ]
        spilled = max(0, 1 - most_registers / registers)
        cycles = [
            *(each * (1 + _SLOWNESS_OF_SPILLS * spilled) for each in on_a_processor),
            self._count * _CYCLES_TO_START,
            self._sector_bytes() / _cache_rate(target) / min(self._count, target.processors),
            self._atomics_on_one_address() * _CYCLES_FOR_AN_ATOMIC,
        ]
        moving = self._memory_seconds(target, min(self._count, resident * target.processors))
        return float(np.linalg.norm([moving, *np.divide(cycles, target.clock)], _OVERLAP))

    def _resident(self, target: Target, warps: int, stages: int, registers: float) -> int:
        threads, shared = WARP * warps, blocks.shared_bytes_of(self.blocks, stages)
        limits = target.threads / threads, REGISTERS / (registers * threads), _MOST_RESIDENT
        return max(1, int(min(*limits, target.shared_bytes / max(shared, 1))))

    def _sector_bytes(self) -> float:
        """Those that pass the first cache, which keeps a small tensor."""
        return SECTOR_BYTES * sum(
            times * traffic.sectors
            for times, traffic in zip(self._times.values(), self._traffic.values(), strict=True)
            if not traffic.buffer or len(traffic.buffer.content) > _FIRST_CACHE_BYTES
        )

    def _atomics_on_one_address(self) -> float:
        most = 0.0
        for access, times in self._times.items():
            if (
                access.name in ATOMICS
                and access in self._tiles
                and (traffic := self._traffic[access]).buffer
            ):
                starts, turns = self._tiles[access], max(1, times / self._count)
                addresses = len(np.unique(starts)) * traffic.elements * turns
                lanes = times * access.given[0].size * len(starts) / self._count
                crowding = lanes / min(addresses, max(1, len(traffic.buffer.content) // 4))
                most = max(most, crowding * (self._count / len(starts) if crowding > turns else 1))
        return most

    def _memory_seconds(self, target: Target, at_once: int) -> float:
        """A program's later pass over its own part may find it gone from the second cache."""
        room = _USABLE_CACHE * target.cache_bytes
        passes: dict[tuple[Buffer | None, bool], list[float]] = defaultdict(list)
        for access, traffic in self._traffic.items():
            amount = self._times[access] * traffic.sectors * SECTOR_BYTES
            passes[traffic.buffer, access.name == "tt.load"].append(amount)
        fetches, moved = self._fetches(at_once, room), 0.0
        for (buffer, is_read), amounts in passes.items():
            most = len(buffer.content) if buffer else math.inf
            is_kept = min(most, max(amounts)) * at_once / self._count < room
            most *= fetches.get(buffer, 1) if is_read else 1
            moved += min(most, sum(amounts)) if is_kept else sum(min(most, a) for a in amounts)
        return target.seconds_to_move(moved)

    def _fetches(self, at_once: int, room: float) -> dict[Buffer | None, float]:
        """For the tensors that several programs load."""
        loads = {
            traffic.buffer: access
            for access, traffic in self._traffic.items()
            if traffic.buffer
            and self._times[access] * traffic.sectors * SECTOR_BYTES
            > 2 * len(traffic.buffer.content)
        }
        if sum(len(buffer.content) for buffer in loads) <= room:
            return {}
        tiles = {b: (self._tiles[a], len(b.content)) for b, a in loads.items() if a in self._tiles}
        counts = sharing.fetches([*tiles.values()], at_once, room) if tiles else []
        return dict(zip(tiles, counts, strict=True))

    @functools.cached_property
    def _tiles(self) -> dict[Operation, Any]:
        return sharing.tiles_of(self._launch)
