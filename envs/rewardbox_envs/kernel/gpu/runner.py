"""The judge's child that compiles an answer's plans, and then runs and times them on a GPU."""

import contextlib
import mmap
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.gpu import device, shared_tensors
from rewardbox_envs.kernel.gpu.compiling import Compiler
from rewardbox_envs.kernel.gpu.shared_tensors import Packed, Room
from rewardbox_envs.kernel.gpu.timing import Timer, sweep_of
from rewardbox_envs.kernel.runner.child import REHEARSED, Runner
from rewardbox_envs.kernel.runner.lowering import PASSED_OVER, first_that_fits, starting_at
from rewardbox_envs.kernel.runner.replay import Launch, Replay, Variant
from rewardbox_envs.kernel.settings import Disclosed
from rewardbox_envs.kernel.tracer import fake_cuda

_GUARD_BYTES = 16 << 10


@triton.jit
def _count(numbers):  # type: ignore[no-untyped-def]
    tl.store(numbers + tl.arange(0, 4), tl.arange(0, 4))


class _LoadedPlan(NamedTuple):
    """A trial's plan, read without data, and the constants that its real buffers start from."""

    plan: Any
    dataless: Replay
    constants: list[Any]


class GpuRunner(Runner):
    """The methods before `open` use only the host, and those after it use the GPU."""

    def __init__(self, disclosed: Disclosed, lowered: dict[str, str], room: int, inputs: int):
        super().__init__(disclosed, lowered)
        fake_cuda.have_triton_compile_for(disclosed.target)
        self._room, self._inputs = Room(room), shared_tensors.load(inputs)
        self._compiler = Compiler(disclosed.target, self._lowerer)
        self._plans: list[_LoadedPlan] = []
        self._hint = ""
        self._chosen: dict[int, int] = {}  # by a launch's number, the place of its fastest variant
        self._outputs: dict[int, list[Any]] = {}
        # A kernel of ours goes first, here and in `open`, so no answer is first to find a fault.
        _count.run(torch.zeros(4, dtype=torch.int32), grid=(1,), warmup=True)

    def load(self, *given: wire.Memory, plan: Any) -> None:
        """The next trial's plan. Most have the same weights, which then go to the GPU once."""
        earlier = self._plans[-1].constants if self._plans else []
        is_same = len(earlier) == len(given) and all(map(torch.equal, earlier, given))
        self._plans.append(_LoadedPlan(plan, self._replay(plan), earlier if is_same else [*given]))

    def check(self) -> None:
        """What the kernels' intermediate code shows."""
        for launch in self._launches():
            for variant in launch.variants:
                with contextlib.suppress(*PASSED_OVER):
                    simulation = self._checked_simulation(variant)
                    if launch.is_rehearsal and simulation.reads_what_it_writes:
                        self._hint = REHEARSED.format(simulation.name)

    def compile(self) -> None:
        for launch in self._launches():
            self._compiler.compile(launch)

    def prepare(self, output_bytes: int) -> None:
        """Map the pages that the GPU will read from and write to."""
        self._room.prepare(output_bytes)
        for memory in wire.tensors_in(self._inputs):
            memory[:: mmap.PAGESIZE].sum()

    def open(self, uuid: str) -> None:
        self._gpu = device.Device(uuid)
        device.set_tf32(is_allowed=self._disclosed.allow_tf32)
        numbers = torch.zeros(4, dtype=torch.int32, device=self._gpu.name)
        self._gpu.launch(Variant(_count, (1,), {"numbers": numbers}))
        if numbers.tolist() != [0, 1, 2, 3]:
            raise RuntimeError("a kernel of ours gave the wrong values")

    def run(self, trial: int, tries_without: bool, looks_for_copies: bool) -> Packed:
        """As the simulator's runner does. The reply is a `Ran`, in the room."""
        plan, _, constants = self._plans[trial]
        inputs = self._inputs[trial]
        for memories in inputs, constants:
            memories[:] = [memory.to(self._gpu.name) for memory in memories]
        self._last = self._replay(plan, constants, self._gpu.name, _GUARD_BYTES)
        plan_run = self._plan_run(self._last, inputs, self._launch, looks_for_copies)
        self._timer = Timer(self._gpu, self._last, plan_run.taken)
        self._outputs.setdefault(trial, plan_run.ran.outputs)
        idle = plan_run.without_kernels() if tries_without else None
        if idle and any(map(_lacks_values_of, idle, plan_run.ran.outputs)):
            idle = []  # which is as plainly wrong, and needs no copying
        return self._room.pack(plan_run.ran._replace(without_kernels=idle, hint=self._hint))

    def tune(self) -> list[dict[str, Any]]:
        """After the first trial: choose each launch's config, and give the times of all."""
        sweeps = []
        for launch in self._last.launches:
            if len(launch.variants) > 1:
                best, times = self._timer.tune(launch, self._inputs[0], self._compiler.is_usable)
                self._chosen[launch.number] = best
                sweeps.append(sweep_of(launch.variants, times))
        return sweeps

    def time(self, trials: list[int]) -> tuple[float, Packed]:
        """The last plan's milliseconds, and for each trial the timed outputs that differed most."""
        inputs, earlier = [self._inputs[n] for n in trials], [self._outputs[n] for n in trials]
        milliseconds, changed = self._timer.time(inputs, earlier, device.TIMED_RUNS)
        return milliseconds, self._room.pack([(trials[n], each) for n, each in changed.items()])

    def repeat(self, count: int) -> None:
        self._timer.repeat(count)

    def _launches(self) -> list[Launch]:
        return [s for each in self._plans for s in each.dataless.steps if isinstance(s, Launch)]

    def _launch(self, step: Launch) -> Variant:
        in_order = starting_at(self._chosen.get(step.number, 0), step.variants)
        return first_that_fits([*filter(self._compiler.is_usable, in_order)], self._gpu.launch)


def _lacks_values_of(idle: Any, output: Any) -> bool:
    """Memory that nothing wrote is NaN, which no reference gives."""
    return bool((idle.isnan() & ~output.isnan()).any())
