"""One of two ranks that do not keep in step. It notes what its unscored sample is given."""

import contextlib
import json
import time
from pathlib import Path

import torch.distributed as distributed

from rewardbox.plugin import Found, SplitBatch
from rewardbox.rewards import split_batch
from support import ADD

split_batch.PATIENCE = 2
distributed.init_process_group("gloo")
RANK = distributed.get_rank()


def call(step, work=lambda: None):
    with SplitBatch("reward", step=step, in_every_process=True) as batch:
        if RANK == 1:
            work()
        return batch.fill([Found(ADD)], ["prompt"], [step / 10 if RANK == 1 else None])[0]


noted = {"skipped": call(1) if RANK == 0 else None}
distributed.barrier()
noted["slow"] = call(2, lambda: time.sleep(3))
distributed.barrier()
with contextlib.suppress(ZeroDivisionError):
    noted["failed"] = call(3, lambda: 1 / 0)
distributed.barrier()
noted["next"] = call(4)
distributed.barrier()
Path(f"{RANK}.json").write_text(json.dumps(noted))
distributed.destroy_process_group()
