"""Stands in for the part of vLLM that OpenRLHF's `trainer/ray/vllm_engine.py` calls."""

import dataclasses
import pkgutil
from types import SimpleNamespace

# Every process of OpenRLHF imports vLLM before it touches a device.
import openrlhf_cpu_device  # noqa: F401
import torch
from scripted_model import ScriptedModel, check_sampling_parameters

__version__ = "0.29.0"


class SamplingParams:
    def __init__(self, **parameters):
        check_sampling_parameters(parameters)
        vars(self).update(parameters)


@dataclasses.dataclass(kw_only=True)
class AsyncEngineArgs:
    model: str
    max_model_len: int
    dtype: str
    worker_extension_cls: str
    enable_sleep_mode: bool
    tensor_parallel_size: int
    distributed_executor_backend: str
    gpu_memory_utilization: float
    enable_prefix_caching: bool
    enforce_eager: bool
    trust_remote_code: bool
    seed: int


class AsyncLLMEngine:
    # A request is finished before `generate` first yields.
    output_processor = SimpleNamespace(get_num_unfinished_requests=lambda: 0)

    def __init__(self, arguments):
        assert arguments.tensor_parallel_size == 1, "the stand-in has one worker"
        self._arguments = arguments
        self._model = ScriptedModel(arguments.model, arguments.max_model_len)
        # OpenRLHF's own extension of vLLM's worker takes the weights, and checks them.
        self._worker = pkgutil.resolve_name(arguments.worker_extension_cls)()
        self._worker.device = torch.device("cpu")
        self._worker.model_config = SimpleNamespace(dtype=getattr(torch, arguments.dtype))
        self._worker.model_runner = SimpleNamespace(model=self._model)
        alone = {"store": torch.distributed.HashStore(), "rank": 0, "world_size": 1}
        torch.distributed.init_process_group("gloo", **alone)

    @classmethod
    def from_engine_args(cls, engine_args):
        return cls(engine_args)

    async def generate(self, prompt, sampling_params, request_id):
        assert sampling_params.logprobs is None, "the stand-in gives no log-probabilities"
        tokens = self._model.generate(prompt["prompt_token_ids"], sampling_params.max_tokens)
        tokenizer = self._model.tokenizer
        has_ended = tokens[-1] == tokenizer.eos_token_id
        output = SimpleNamespace(
            token_ids=tokens,
            # vLLM leaves the token that ends a reply out of its text.
            text=tokenizer.decode(
                tokens[:-1] if has_ended else tokens,
                skip_special_tokens=sampling_params.skip_special_tokens,
            ),
            finish_reason="stop" if has_ended else "length",
            logprobs=None,
        )
        yield SimpleNamespace(outputs=[output])

    async def collective_rpc(self, method, args):
        return [getattr(self._worker, method)(*args)]

    async def is_sleeping(self):
        return self._model.is_sleeping

    async def sleep(self, level):
        assert self._arguments.enable_sleep_mode, "the engine was started without sleep mode"
        self._model.sleep()

    async def wake_up(self, tags):
        self._model.wake_up(tags)
