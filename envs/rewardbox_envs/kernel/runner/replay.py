"""Carrying out a plan, in a process that runs none of the answer's Python but its kernels."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from rewardbox_envs.kernel.exchange import addresses, dataless_tensors, wire
from rewardbox_envs.kernel.exchange.kernels import Importer
from rewardbox_envs.kernel.exchange.torch_steps import bytes_of

# As a float of any width this is NaN, so reading what was never written shows.
_POISON = 0xFF
_MAX_GRID = (2**31 - 1, 65_535, 65_535)
_UNSAFE_OPERATORS = re.compile(r"unsafe|file|print|resize|^set|as_strided|sparse")
# A plan is recorded on a CPU, and a GPU has another operator for this.
_FOR_ANY_DEVICE = {
    "_scaled_dot_product_flash_attention_for_cpu": lambda q, k, v, rate=0, causal=False, **rest: [
        torch.nn.functional.scaled_dot_product_attention(
            q, k, v, dropout_p=rate, is_causal=causal, enable_gqa=q.shape[1] != k.shape[1], **rest
        )
    ]
}


class Variant(NamedTuple):
    """One way to make a launch.

    Attributes:
        pointed: The memory that it reaches by addresses in its arguments, each with its stretch.
        has_allocator: Whether the answer had called `triton.set_allocator`.
    """

    kernel: Any
    grid: tuple[int, ...]
    arguments: dict[str, Any]
    pointed: list[tuple[int, Any]] = []  # noqa: RUF012
    has_allocator: bool = True


class Launch(NamedTuple):
    """A step that has a variant for each config.

    Attributes:
        number: Its place among the plan's launches. A rehearsal has that of the launch after it.
        is_rehearsal: It stands for the launches that an autotuner makes in order to time them.
    """

    number: int
    variants: list[Variant]
    is_rehearsal: bool


class Replay:
    """One plan's buffers on a device, and its steps ready to run.

    Without `constants`, the buffers hold no data, and the steps can only be looked at.
    """

    def __init__(
        self,
        plan: dict[str, Any],
        importer: Importer,
        constants: list[Any] | None = None,
        device: str = "cpu",
        guard_bytes: int = 0,
    ) -> None:
        self._starts, self._importer = plan["buffers"], importer
        self._constants = [constant.to(device) for constant in constants or []]
        self._guards: list[Any] = []
        self._views: dict[int, list[tuple[Any, int]]] = defaultdict(list)
        self.buffers = [
            dataless_tensors.memory(size)
            if constants is None
            else self._allocate(size, device, guard_bytes)
            for _, size, _ in self._starts
        ]
        self.launches: list[Launch] = []
        self.steps = [self._read_step(step) for step in plan["steps"]]
        self.results = self._decode(plan["outputs"])
        self._tables: list[tuple[Any, list[tuple[int, Any]]]] = []
        self._is_pointed_at = False
        if device != "cpu":
            self._use_real_addresses()

    def buffers_of(self, kind: str) -> list[Any]:
        pairs = zip(self.buffers, self._starts, strict=True)
        return [buffer for buffer, start in pairs if start[0] == kind]

    def reset(self, inputs: list[Any]) -> None:
        """Put these inputs in the same places, and forget whatever an earlier run left."""
        for guard in self._guards:
            guard.fill_(_POISON)
        for buffer, (kind, _, number) in zip(self.buffers, self._starts, strict=True):
            if kind == "empty":
                buffer.fill_(_POISON)
            else:
                buffer.copy_((inputs if kind == "input" else self._constants)[number])
        for table, pointed in self._tables:
            table.copy_(addresses.real(table, pointed))

    def run(
        self, launch: Callable[[Launch], object], on_made: Callable[[list[Any]], object] = len
    ) -> None:
        """`on_made` is shown what each of torch's operators makes, as it does."""
        for step in self.steps:
            if isinstance(step, Launch):
                launch(step)
            elif "fill" in step:
                step["fill"].fill_(step["value"])
            elif "copy" in step:
                step["into"].copy_(step["copy"])
            else:
                args, kwargs = step["given"]
                results = wire.leaves(step["operator"](*args, **kwargs))
                for planned, number, result in zip(*step["made"], results, strict=False):
                    self._take(result, planned, number)
                on_made(wire.tensors_in(results))

    def outputs(self) -> list[Any]:
        return [output.clone(memory_format=torch.contiguous_format) for output in self.results]

    def bytes_read(self, by_kernels: Callable[[int], float]) -> list[float]:
        """Of each input, given what kernels read of a storage. torch's steps read whole tensors."""
        steps = [step for step in self.steps if not isinstance(step, Launch)]
        by_torch = Counter[int]()
        for tensor in wire.tensors_in([[step.get("copy"), step.get("given")] for step in steps]):
            by_torch[wire.storage_key(tensor)] += bytes_of(tensor)
        keys = map(wire.storage_key, self.buffers_of("input"))
        return [by_kernels(key) + by_torch[key] for key in keys]

    def wrote_out_of_bounds(self) -> bool:
        return any(bool((guard != _POISON).any()) for guard in self._guards)

    def changed_an_input(self, inputs: list[Any]) -> bool:
        return not all(map(torch.equal, self.buffers_of("input"), inputs))

    def _use_real_addresses(self) -> None:
        for step in self.steps:
            for _, _, arguments, pointed, _ in step.variants if isinstance(step, Launch) else ():
                for name, value in arguments.items() if pointed else ():
                    if type(value) is int:
                        arguments[name] = addresses.real(value, pointed)
                    elif addresses.is_table(value):
                        self._tables.append((value.view(torch.int64), pointed))
                self._is_pointed_at |= bool(pointed)

    def _allocate(self, size: int, device: str, guard_bytes: int) -> Any:
        if not guard_bytes:
            return torch.empty(size, dtype=torch.uint8, device=device)
        padded = 2 * guard_bytes + -(-size // 16) * 16
        guarded = torch.full([padded], _POISON, dtype=torch.uint8, device=device)
        self._guards += [guarded[:guard_bytes], guarded[guard_bytes + size :]]
        return guarded[guard_bytes : guard_bytes + size]

    def _take(self, result: Any, planned: Any, number: int) -> None:
        """Have the plan's views show an operator's result, since a copy would be timed too."""
        if result is planned or planned is None or result.numel() != planned.numel():
            return
        storage = result.untyped_storage()
        is_alike = (result.shape, result.stride()) == (planned.shape, planned.stride())
        is_whole = storage.nbytes() == len(self.buffers[number]) == result.nbytes
        may_move = result.is_cuda and not self._is_pointed_at
        if not (is_alike and is_whole and result.dtype == planned.dtype and may_move):
            planned.copy_(result.reshape(planned.shape))
            return
        for view, offset in self._views[number]:
            view.set_(storage, offset, view.shape, view.stride())

    def _decode(self, data: Any) -> Any:
        def note(view: Any, number: int, offset: int) -> None:
            self._views[number].append((view, offset))

        return wire.decode(data, self.buffers, self._importer.rebuild, note)

    def _read_step(self, step: dict[str, Any]) -> Any:
        if "launch" in step:
            variants = [
                Variant(kernel, _grid(grid), *rest)
                for kernel, grid, *rest in self._decode(step["launch"])
            ]
            launch = Launch(len(self.launches), variants, bool(step.get("is_rehearsal")))
            if not launch.is_rehearsal:
                self.launches.append(launch)
            return launch
        read = {name: self._decode(value) for name, value in step.items()}
        if "operator" in step:
            numbers = [made and made["tensor"][0] for made in step["made"]]
            read |= {"operator": _operator(step["operator"]), "made": (read["made"], numbers)}
            read["name"] = step["operator"].split(".")[1]
        return read


def _operator(full_name: str) -> Any:
    space, name, overload = full_name.split(".")
    if space != "aten" or _UNSAFE_OPERATORS.search(name):
        raise ValueError(f"the operator `{full_name}` cannot be replayed: use torch's usual ones")
    return _FOR_ANY_DEVICE.get(name) or getattr(getattr(torch.ops.aten, name), overload)


def _grid(sizes: list[int]) -> tuple[int, ...]:
    fits = all(0 <= size <= most for size, most in zip(sizes, _MAX_GRID, strict=False))
    if not (0 < len(sizes) <= 3 and fits):
        limits = "2**31 - 1 programs on its first axis, and 65,535 on each of two more"
        raise ValueError(f"a GPU cannot launch the grid {sizes}: it takes {limits}")
    return tuple(sizes)
