"""A Ray cluster of two machines, started as docs/cluster.md shows."""

import secrets
import sys

import pytest

from support import PROGRAMS, read_jsonl, wait_until
from support.namespaces import two_machines
from support.scripted_runs import ScriptedRun
from support.trainer_records import check_training, files_holding

SERVER, HEAD = "http://10.0.0.1:8000", "10.0.0.1:6379"
TWO_NODES = {"verl": ["trainer.nnodes=2"], "openrlhf": ["--actor.num_nodes", "2"]}


@pytest.fixture
def nodes(tmp_path):
    with two_machines(tmp_path) as machines:
        yield machines


def start(node, command, log, ready, variables):
    process = node.start(*command, log=log, env=variables)
    wait_until(lambda: ready in log.read_text() or process.poll() is not None, seconds=120)
    assert ready in log.read_text()


def start_server(node, run, variables):
    serve = ["rewardbox", "serve", "--listen", SERVER]
    start(node, serve, run.home / "server.log", "Serving", variables)


def start_ray(node, run, variables, cpus=5):
    ray = ["ray", "start", "--block", "--num-gpus=1", f"--num-cpus={cpus}"]
    is_head = HEAD.startswith(node.address)
    ray += ["--head", "--include-dashboard=false"] if is_head else ["--address", HEAD]
    ray += ["--node-ip-address", node.address]
    log = run.home / f"ray-{node.name}.log"
    start(node, ray, log, "Ray runtime started", variables | {"PYTHONUNBUFFERED": "1"})


def training(run, *settings):
    return [
        sys.executable,
        run.recipe.with_name("train.py"),
        run.recipe,
        *run.settings(),
        *settings,
    ]


@pytest.mark.parametrize("trainer", TWO_NODES)
def test_both_nodes_get_their_rewards_from_a_server_with_a_key(
    trainer, nodes, tmp_path, ray_folder
):
    run, key = ScriptedRun(trainer, "code", tmp_path), secrets.token_hex(16)
    variables = run.variables(ray_folder, "eth0") | {"REWARDBOX_API_KEY": key}
    start_server(nodes[0], run, variables)
    variables["REWARDBOX_API_URL"] = SERVER
    # The second node's run log goes to a disk of its own, which shows who was given what.
    logs = [run.folder / "log", run.folder / "log_of_node2"]
    for folder in logs:
        folder.mkdir(parents=True)
    nodes[1].check("mount", "--bind", logs[1], logs[0])
    for node in nodes:
        start_ray(node, run, variables)

    options = {"log": tmp_path / "train.log", "cwd": tmp_path}
    command = training(run, *TWO_NODES[trainer])
    nodes[0].follow(*command, **options, env=variables | {"RAY_ADDRESS": HEAD})

    check_training(run)
    rewards = [[row for path in folder.iterdir() for row in read_jsonl(path)] for folder in logs]
    assert all(rewards)
    ask = [sys.executable, PROGRAMS / "count_scored.py", SERVER]
    assert int(nodes[1].check(*ask, env=variables)) >= sum(
        row["result"]["status"] != "no_answer" for rows in rewards for row in rows
    )
    for wrong_key in ("", "another"):
        refused = nodes[1].run(*ask, env=variables | {"REWARDBOX_API_KEY": wrong_key})
        assert "401 Unauthorized" in refused.stderr
    assert files_holding(key, tmp_path, ray_folder) == []
    assert key not in nodes[0].check("bash", "-c", "cat /proc/[0-9]*/cmdline; true")


def test_a_cluster_that_cannot_train_is_refused_with_the_fix(nodes, tmp_path, ray_folder):
    run = ScriptedRun("verl", "patches", tmp_path)
    variables = run.variables(ray_folder, "eth0")
    with_a_server = variables | {"REWARDBOX_API_URL": SERVER, "REWARDBOX_API_KEY": "the-key"}
    start_server(nodes[0], run, variables | {"REWARDBOX_API_KEY": "the-key"})
    start_ray(nodes[0], run, with_a_server)
    start_ray(nodes[1], run, with_a_server | {"REWARDBOX_API_KEY": "another"}, cpus=2)

    def refusal(*settings, env=with_a_server):
        command = training(run, *settings)
        done = nodes[0].run(*command, cwd=tmp_path, env=env | {"RAY_ADDRESS": HEAD}, timeout=300)
        assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr[-3000:]
        return done.stderr

    real = "recipe.smoke=false"  # a smoke run counts GPUs and CPUs last
    assert "needs 3 nodes with 1 GPUs each" in refusal(real, "trainer.nnodes=3")
    assert "`ray start --num-cpus 6`" in refusal(real, "trainer.nnodes=2")
    assert "Export the same REWARDBOX_API_URL" in refusal(env=variables)
    wrong_key = refusal()
    assert "On the node 10.0.0.2" in wrong_key and "key" in wrong_key
    nodes[1].check("mount", "-t", "tmpfs", "tmpfs", tmp_path / "runs")
    assert "Put it on a disk that every node has" in refusal()
