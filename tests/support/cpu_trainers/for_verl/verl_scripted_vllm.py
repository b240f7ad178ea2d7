"""Stands in for verl's `workers/rollout/vllm_rollout`. $VERL_USE_EXTERNAL_MODULES names it."""

import os

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
from scripted_model import ScriptedModel, check_sampling_parameters
from verl.workers.rollout import base
from verl.workers.rollout.replica import RolloutReplica, RolloutReplicaRegistry, TokenOutput


def server_name(replica_rank):
    return f"scripted_server_{replica_rank}"


class Server:
    """In the place of `vLLMHttpServer`."""

    def __init__(self, config, model_path):
        self._config, self._global_steps = config, None
        self._model = ScriptedModel(model_path, config.max_model_len)

    def generate(self, prompt_ids, sampling_params, request_id, priority=0, **media):
        assert not any(media.values()), "the model reads only text"
        check_sampling_parameters(sampling_params)
        prompt, response = self._config.prompt_length, self._config.response_length
        usual_limit = max(1, min(response, prompt + response - len(prompt_ids)))
        reply = self._model.generate(prompt_ids, sampling_params.get("max_tokens", usual_limit))
        wants_chances = sampling_params.get("logprobs")
        return TokenOutput(
            token_ids=reply,
            log_probs=self._model.log_probabilities(prompt_ids, reply) if wants_chances else None,
            stop_reason="completed",
            extra_fields={"global_steps": self._global_steps},
        )

    def load_weights(self, weights, global_steps):
        self._model.load_weights(weights)
        self._global_steps = global_steps

    def sleep(self):
        if self._config.free_cache_engine:
            self._model.sleep()

    def wake_up(self, tags=None):
        self._model.wake_up(tags)


class Replica(RolloutReplica):
    """In the place of `vLLMReplica`, which starts a server on the node of its workers."""

    async def launch_servers(self):
        [worker] = self.workers
        node = await worker.__ray_call__.remote(lambda _: ray.get_runtime_context().get_node_id())
        beside_worker = NodeAffinitySchedulingStrategy(node, soft=False)
        name = server_name(self.replica_rank)
        server = ray.remote(Server).options(name=name, scheduling_strategy=beside_worker)
        self._server_handle = server.remote(self.config, self.model_config.path)
        self._server_address, self.servers = name, [self._server_handle]


class ServerAdapter(base.BaseRollout):
    """A training worker's side of its server."""

    @property
    def _server(self):
        return ray.get_actor(server_name(os.environ["RANK"]))

    async def resume(self, tags):
        await self._server.wake_up.remote(tags)

    async def release(self):
        await self._server.sleep.remote()

    async def update_weights(self, weights, global_steps, peft_config, base_sync_done):
        assert peft_config is None and base_sync_done, "the stand-in takes no LoRA"
        copies = [(name, tensor.detach().clone()) for name, tensor in weights]
        await self._server.load_weights.remote(copies, global_steps)


RolloutReplicaRegistry.register("vllm", lambda: Replica)
base._ROLLOUT_REGISTRY["vllm", "async"] = f"{__name__}.{ServerAdapter.__name__}"
