"""Scores on a cluster of two nodes, loses one, and prints what it saw as JSON."""

import json
import sys
import threading

import ray

from deepgym import DeepGym, load_environment
from rewardbox import Environment, Result, Scorer, load_tasks
from support import ADD, RIGHT, WRONG, repository, stdio_task, wait_until
from support.contract import outcomes
from support.languages import doubler
from support.ray_cluster import cluster_of


class WhereAmI(Environment):
    kind: str = "where"
    devices: tuple[int, ...] = ()

    def judge(self, answer, sandbox):
        return Result(status="passed", score=1, feedback=ray.get_runtime_context().get_node_id())


def nodes_used(scorer, env):
    return sorted({r.feedback for r in scorer.run_batch(env, map(str, range(400))).results})


with cluster_of({"num_cpus": 1}, {"num_cpus": 1, "num_gpus": 1}) as (cluster, (head, other)):
    seen = {"contract": outcomes(mode="ray"), "gpu_node": other.node_id}
    task = load_environment("two_sum")
    seen["drop_in"] = DeepGym(mode="ray").run(task, task.reference_solution).score

    scorer = Scorer(mode="ray")
    seen["for_gpu_tasks"] = nodes_used(scorer, WhereAmI(devices=[0]))
    seen["for_others"] = nodes_used(scorer, WhereAmI())
    seen["in_c"] = scorer.run(stdio_task(("1", "2"), ("2", "0"), language="c"), doubler("c")).score
    [mean] = load_tasks(sys.argv[1]).values()
    seen["repository"] = scorer.run_batch(mean, [repository.RIGHT, repository.HARMLESS]).scores
    seen["unprepared"] = scorer.run(mean.replace(release="2"), repository.RIGHT).feedback

    def lose_a_node():
        place = scorer._backend._places[other.node_id]
        seen["in_flight_on_the_lost_node"] = wait_until(lambda: place.answers)
        other.kill_raylet()

    (killer := threading.Thread(target=lose_a_node)).start()
    answers = [
        f"import time\ntime.sleep(0.02)\n{a}# {n}" for n in range(150) for a in (RIGHT, WRONG)
    ]
    seen["scores"] = scorer.run_batch(ADD, answers).scores
    killer.join()
    scorer.close()
print(json.dumps(seen))
