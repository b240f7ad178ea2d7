"""What the server does, whichever transport asks."""

import asyncio
import json
import logging
import secrets
import time
from collections.abc import Awaitable, Callable, Collection, Hashable, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError

from rewardbox import (
    AsyncScorer,
    BatchResult,
    EnvGroup,
    Environment,
    InvalidTask,
    MachineUnfit,
    Result,
    list_environments,
)
from rewardbox.plugin import (
    Chunk,
    Receiver,
    TaskLookup,
    Template,
    Templates,
    Verdicts,
    current_client,
    describe_invalid,
    on_behalf_of,
)
from rewardbox_server import messages as m
from rewardbox_server.health import Probe
from rewardbox_server.load import Load
from rewardbox_server.messages import ServerError
from rewardbox_server.metrics import Metrics
from rewardbox_server.rollouts import roll_out
from rewardbox_server.run_code import CodeRunner

logger = logging.getLogger("rewardbox.server")


class Service:
    """Scoring, within the operator's limits.

    Args:
        group: The tasks that requests may name.
        scoring: The arguments of a local `Scorer`.
        key: What every request but `health` must present.
        max_queue: The most answers and rollouts in hand.
        libraries: What a task or a program that a client sends may import.
        overrides: Of these, such tasks get only what is never stored, such as `devices`.
        endpoints: Where rollouts may go, and the key variables that each may be sent.
    """

    def __init__(
        self,
        group: EnvGroup | None,
        scoring: Mapping[str, Any],
        *,
        key: str | None,
        max_queue: int,
        libraries: Collection[str],
        overrides: Mapping[str, Any],
        endpoints: Mapping[str, Collection[str]],
    ) -> None:
        self._group, self._key = group, key
        self._libraries, self._overrides, self._endpoints = libraries, overrides, endpoints
        self._scorer = AsyncScorer(mode="local", **scoring)
        self._templates = Templates(self._scorer.template.switch)
        self._receiver = Receiver(self._scorer, self._admit)
        self._served = TaskLookup(group) if group else None
        self._built_in = TaskLookup(None, overrides=overrides)
        self._probe = Probe(self._scorer)
        self._code_runner = CodeRunner(self._scorer, libraries)
        self.load = Load(max_queue)
        self._calls: set[asyncio.Task[Any]] = set()
        self._is_draining = False
        self.needs_key, self.metrics = key is not None, Metrics(lambda: self.load.answers)

    def authorise(self, given: object) -> None:
        offered = given.encode(errors="replace") if isinstance(given, str) else b""
        if self._key is not None and not secrets.compare_digest(offered, self._key.encode()):
            raise ServerError("unauthorized", "the key is wrong or missing: set REWARDBOX_API_KEY")

    async def call(self, method: str, body: object, size: int, client: Hashable) -> dict[str, Any]:
        """Answer a request of `size` bytes, or raise `ServerError`."""
        started, outcome = time.monotonic(), "cancelled"
        try:
            reply = await self._answer(method, _parse(method, body), size, client)
            outcome = "ok"
            return dict(reply) if isinstance(reply, Verdicts) else reply.model_dump()
        except ServerError as error:
            outcome = error.type
            logger.debug("Refused a request: %r", error)
            raise
        except Exception as error:
            outcome = "internal"
            logger.exception("A %s request failed", method)
            raise ServerError("internal", f"the server failed: {error!r:.500}") from None
        finally:
            known = method if method in m.METHODS else "unknown"
            self.metrics.request(known, outcome, time.monotonic() - started)

    async def drain(self, seconds: float) -> None:
        """Refuse new work, and give what is in hand some time. The rest is told to try again."""
        self._is_draining = True
        if self._calls:
            await asyncio.wait(self._calls, timeout=seconds)
        for call in self._calls:
            call.cancel()
        if self._calls:
            await asyncio.wait(self._calls)

    async def health(self) -> m.Health:
        with on_behalf_of(self._probe):  # so that it waits behind no client
            cause = "" if self._is_draining else await self._probe.problem()
        status: Any = "draining" if self._is_draining else "failing" if cause else "ok"
        return m.Health(
            status=status,
            cause=cause,
            answers_in_hand=self.load.answers,
            bytes_in_hand=self.load.size,
            uploads=self.load.uploads,
        )

    async def _answer(self, method: str, request: Any, size: int, client: Hashable) -> BaseModel:
        if method == "health":
            return await self.health()
        handle: Callable[[Any], Awaitable[BaseModel]] = getattr(self, f"_{method}")
        if self._is_draining:
            raise ServerError("draining", "the server is stopping")
        with self.load.request(client, _answers_in(request), size), on_behalf_of(client):
            call = asyncio.ensure_future(handle(request))
            self._calls.add(call)
            call.add_done_callback(self._calls.discard)
            try:
                return await call
            except asyncio.CancelledError:
                if (mine := asyncio.current_task()) and mine.cancelling():
                    raise
                raise ServerError("draining", "the server is stopping") from None

    async def _tasks(self, _: object) -> m.TaskList:
        members = self._group.members if self._group else {}
        served = [m.ServedTask(task=n, task_id=i) for n, tasks in members.items() for i in tasks]
        return m.TaskList(tasks=served)

    async def _run(self, request: m.RunRequest) -> Result:
        return (await self._score(request, [request.model_output])).results[0]

    async def _run_batch(self, request: m.BatchRequest) -> BatchResult:
        return await self._score(request, request.outputs)

    async def _score(self, request: m.WhichTask, outputs: Sequence[str]) -> BatchResult:
        env = await asyncio.to_thread(self._find, request)
        replies: Any = await asyncio.to_thread(self._template().read_all, outputs)
        try:
            batch = await self._scorer.run_batch(env, replies)
        except MachineUnfit as refusal:  # other kinds of task still work here
            batch = BatchResult(results=[Result.from_failure(str(refusal))] * len(outputs))
        self.metrics.results(map(vars, batch.results))
        return batch

    async def _judge(self, chunk: Chunk) -> Verdicts:
        verdicts = await self._receiver.judge(chunk)
        self.metrics.results(verdicts.results)
        return verdicts

    async def _rollouts(self, request: m.RolloutRequest) -> m.Rollouts:
        config = request.client_config
        variables = self._endpoints.get(config.base_url.rstrip("/"))
        if variables is None or (config.api_key_var and config.api_key_var not in variables):
            wanted = "=".join(filter(None, [config.base_url, config.api_key_var]))
            raise ServerError(
                "forbidden", f"the server was not started with --endpoint {wanted!r:.200}"
            )
        env = await asyncio.to_thread(self._find, request)
        template = self._template(config.base_url, request.model)
        rollouts = await roll_out(env, request, self._scorer, template)
        self.metrics.results(vars(rollout.result) for rollout in rollouts)
        return m.Rollouts(rollouts=rollouts)

    async def _run_code(self, request: m.RunCodeRequest) -> m.RunCodeReply:
        reply = await self._code_runner.run(request)
        self.metrics.program(reply.status)
        return reply

    def _template(self, *model: str) -> Template:
        """Only a client with a name is remembered, since a connection's address is used again."""
        if isinstance(client := current_client.get(), str | bytes):
            return self._templates.of(hash((client, *model)))
        return self._scorer.template.afresh()

    def _find(self, request: m.WhichTask) -> Environment:
        if request.environment is not None:
            sent = self._receiver.task(json.dumps(request.environment))
            if isinstance(sent, InvalidTask):
                raise ServerError("invalid", f"environment: {sent}")
            return sent
        if not (self._served or request.task_id):
            raise ServerError("not_found", "give an `environment`, or a `task_id` that is built in")
        found = self._served.find_id(request.task_id, request.task) if self._served else None
        is_built_in = not request.task and request.task_id in list_environments()
        if found is None or (found.is_absent and is_built_in):
            found = self._built_in.find_id(request.task_id)
        if isinstance(found.task, InvalidTask):
            raise ServerError("not_found", str(found.task))
        return found.task

    def _admit(self, env: Environment) -> Environment:
        # Libraries are imported before confinement, so the choice is the operator's.
        if others := set(env.machine_needs().libraries) - set(self._libraries):
            raise InvalidTask(f"the server was not started with --library {min(others)}")
        local = {name for name, field in type(env).model_fields.items() if field.exclude}
        return env.replace(**{name: self._overrides[name] for name in local & {*self._overrides}})


def _answers_in(request: BaseModel) -> int:
    """How many places in the queue a request takes."""
    if isinstance(request, m.RolloutRequest):
        return request.count
    if isinstance(request, m.BatchRequest):
        return len(request.outputs) or 1
    if isinstance(request, Chunk):
        return len(request.answers) or 1
    return 1


def _parse(method: str, body: object) -> BaseModel:
    if method not in m.METHODS:
        raise ServerError("not_found", f"there is no method {method!r:.60}")
    try:
        return m.METHODS[method].request.model_validate(body)
    except ValidationError as error:
        problem = describe_invalid(error, "" if isinstance(body, dict) else "body")
        raise ServerError("invalid", problem) from None
