"""The requests and replies, which are the same on both transports."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from rewardbox import BatchResult, Result, RewardboxError
from rewardbox.plugin import Chunk, Verdicts

VERSION = 1
MAX_BODY_BYTES = 64 << 20
CLIENT_HEADER = "X-Rewardbox-Client"
MAX_ROLLOUTS = 1024
_MAX_PROGRAM_SECONDS = 3600

ErrorType = Literal[
    "malformed",
    "unauthorized",
    "forbidden",
    "not_found",
    "too_slow",
    "too_large",
    "invalid",
    "overloaded",
    "cancelled",
    "internal",
    "draining",
    "unavailable",  # never sent: the client has given up
]
HTTP_STATUSES: dict[ErrorType, int] = {
    "malformed": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "too_slow": 408,
    "too_large": 413,
    "invalid": 422,
    "overloaded": 429,
    "cancelled": 499,
    "internal": 500,
    "draining": 503,
}


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Problem(Message):
    type: ErrorType
    message: str
    retryable: bool


class ServerError(RewardboxError):
    """The server refused a request. `type` says why, and `retryable` whether that may pass."""

    def __init__(self, type: ErrorType, message: str) -> None:
        super().__init__(type, message)
        self.type, self.retryable = type, type in ("overloaded", "draining", "too_slow")

    def __str__(self) -> str:
        return str(self.args[1])


def as_problem(error: ServerError) -> dict[str, Any]:
    return {"type": error.type, "message": str(error), "retryable": error.retryable}


class Nothing(Message):
    pass


class WhichTask(Message):
    """A whole task, or the name of one that is served."""

    environment: dict[str, JsonValue] | None = Field(default=None, description="A stored task")
    task: str | None = Field(default=None, description="The member of the served group")
    task_id: str | None = Field(default=None, description="The task in it, or a built-in one")


class RunRequest(WhichTask):
    model_output: str


class BatchRequest(WhichTask):
    outputs: list[str] = Field(max_length=10_000)


class ClientConfig(Message):
    """An OpenAI-compatible endpoint. It names the variable that holds the key, never the key."""

    base_url: str
    api_key_var: str | None = None
    timeout: float = Field(default=600.0, gt=0, le=86_400)
    max_retries: int = Field(default=3, ge=0, le=10)


class RolloutRequest(WhichTask):
    client_config: ClientConfig
    model: str
    sampling_args: dict[str, JsonValue] = {}
    count: int = Field(default=1, ge=1, le=MAX_ROLLOUTS)
    max_steps: int | None = Field(default=None, ge=1, le=1000)


class Rollout(Message):
    """`stopped_by` says why the endpoint gave no completion, if it gave none."""

    messages: list[dict[str, str]]
    result: Result
    stopped_by: Literal["failure", "rate_limit"] | None = None


class Rollouts(Message):
    rollouts: list[Rollout]


class RunCodeRequest(Message):
    """As SandboxFusion has it. Its newer clients send further fields, which the reply names."""

    model_config = ConfigDict(extra="allow")

    code: str
    language: str = Field(examples=["python"])
    stdin: str | None = None
    compile_timeout: float = Field(default=10.0, gt=0, le=_MAX_PROGRAM_SECONDS)
    run_timeout: float = Field(default=10.0, gt=0, le=_MAX_PROGRAM_SECONDS)
    memory_limit_MB: int = Field(default=-1, le=1 << 24, description="-1 for the default")
    files: dict[str, str | None] = Field(default={}, description="Base64, by relative path")
    fetch_files: list[str] = []


class CommandResult(Message):
    status: Literal["Finished", "TimeLimitExceeded"]
    execution_time: float
    return_code: int | None
    stdout: str
    stderr: str


class RunCodeReply(Message):
    status: Literal["Success", "Failed", "SandboxError"]
    message: str
    compile_result: CommandResult | None = None
    run_result: CommandResult | None = None
    executor_pod_name: None = None
    files: dict[str, str] = {}


class ServedTask(Message):
    task: str
    task_id: str


class TaskList(Message):
    tasks: list[ServedTask]


class Health(Message):
    status: Literal["ok", "failing", "draining"]
    cause: str = ""
    answers_in_hand: int
    bytes_in_hand: int = 0
    uploads: int = 0


class Method(NamedTuple):
    path: str
    request: type[BaseModel]
    reply: type[BaseModel]


METHODS = {
    "health": Method("/health", Nothing, Health),
    "tasks": Method("/v1/tasks", Nothing, TaskList),
    "run": Method("/v1/run", RunRequest, Result),
    "run_batch": Method("/v1/run/batch", BatchRequest, BatchResult),
    "rollouts": Method("/v1/rollouts", RolloutRequest, Rollouts),
    "judge": Method("/v1/judge", Chunk, Verdicts),
    "run_code": Method("/run_code", RunCodeRequest, RunCodeReply),
}
