import json
import re
import socket
import sys

import pytest

from rewardbox import load_tasks
from support import EXAMPLES, good_reply, read_jsonl, run
from support.frameworks import pretend_installed

pytestmark = pytest.mark.framework

TRAIN = EXAMPLES / "trl/train.py"
RECIPES = sorted(p.stem for p in EXAMPLES.glob("trl/*.yaml") if p.stem not in ("common", "smoke"))


def recipe(name):
    return str(EXAMPLES / f"trl/{name}.yaml")


def logged(folder):
    return [row for path in folder.glob("log/*") for row in read_jsonl(path)]


def evaluations(folder):
    history = json.loads((folder / "trainer_state.json").read_text())["log_history"]
    return [row["step"] for row in history if "eval_reward" in row]


def test_a_smoke_run_as_typed_and_then_lm_eval(tmp_path):
    done = run(sys.executable, TRAIN, recipe("code"), "--smoke", cwd=tmp_path)
    assert done.returncode == 0, done.stderr[-3000:]
    folder = tmp_path / "runs/code-smoke"
    assert evaluations(folder) == [0, 1]

    model, held_out = folder / "model", folder / "data/held_out.jsonl"
    evaluate = [sys.executable, EXAMPLES / "lm_eval/evaluate.py", "--max-new-tokens=4"]
    done = run(*evaluate, model, held_out, "--out", tmp_path / "metrics.json")
    assert done.returncode == 0, done.stderr[-3000:]
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert (metrics["score"], metrics["pass"], metrics["unscored"]) == (0, 0, 0)


@pytest.mark.parametrize("name", RECIPES)
def test_smoke_mode(name, script, tiny, tmp_path, capsys):
    script("trl/train.py")["main"]([recipe(name), "--smoke", f"--model_name_or_path={tiny}"])
    folder = tmp_path / f"runs/{name}-smoke"
    assert re.search(r"its reference +[12].\d\d\n +a wrong answer +0.\d", capsys.readouterr().out)
    rehearsed = [row["result"]["status"] for row in read_jsonl(*folder.glob("rehearsal/*"))]
    assert rehearsed[0] == "passed" and rehearsed[1] in ("wrong", "error")
    train, held_out = (load_tasks(folder / f"data/{n}.jsonl") for n in ("train", "held_out"))
    assert not train.keys() & held_out.keys()
    assert evaluations(folder) == [0, 1]
    assert {row["task_id"] in held_out for row in logged(folder)} == {True, False}
    assert "unscored" not in {row["result"]["status"] for row in logged(folder)}
    assert (folder / "model/model.safetensors").is_file()
    summary = json.loads((folder / "summary.json").read_text())
    assert name.endswith("episodes") or 0 < summary["share_of_time_on_rewards"] < 1


@pytest.mark.parametrize(
    ("name", "for_the_bad"),
    [
        ("code", 0),
        ("patches", -1),
        ("launch_configs", 0),
        ("kernels", 0),
        ("mix", 0),
        ("repositories", 0),
    ],
)
def test_known_completions_move_the_weights(name, for_the_bad, script, tiny, tmp_path, monkeypatch):
    import torch
    import transformers

    folder, tokenizer = tmp_path / "run", transformers.AutoTokenizer.from_pretrained(tiny)

    def generate(model, input_ids, **_):
        files = [folder / "data/train.jsonl", folder / "data/held_out.jsonl"]
        prompt = tokenizer.decode(input_ids[0])
        [env] = [env for env in load_tasks(files).values() if env.prompt in prompt]
        texts = [text + tokenizer.eos_token for text in (good_reply(env), "I give up.")]
        ids = tokenizer(texts, padding=True, padding_side="right", return_tensors="pt").input_ids
        return torch.cat([input_ids, ids[: len(input_ids)]], dim=1)

    monkeypatch.setattr(transformers.LlamaForCausalLM, "generate", generate)
    flags = [f"--model_name_or_path={tiny}", f"--output_dir={folder}", "--warm_up_steps=0"]
    flags += ["--max_completion_length=2048", "--held_out_tasks=1", "--learning_rate=0.01"]
    script("trl/train.py")["main"]([recipe(name), "--smoke", *flags])

    scores = [row["result"]["score"] for row in logged(folder)]
    assert [min(score, 1) for score in scores] == [1, 1, for_the_bad, 1]
    assert (max(scores) > 1) == (name == "kernels")
    history = json.loads((folder / "trainer_state.json").read_text())["log_history"]
    [step] = [row for row in history if "grad_norm" in row]
    assert step["reward"] == (scores[1] + for_the_bad) / 2
    assert step["grad_norm"] > 0
    load = transformers.AutoModelForCausalLM.from_pretrained
    pairs = zip(load(tiny).parameters(), load(folder / "model").parameters(), strict=True)
    assert not all(torch.equal(before, after) for before, after in pairs)


def test_two_processes_under_accelerate(tiny, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    # accelerate starts CPU processes only by MPI. This flag has it start them by torchrun.
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu"]
    launch += ["--num_processes=2", "--main_process_ip=127.0.0.1", f"--main_process_port={port}"]
    flags = ["--smoke", f"--model_name_or_path={tiny}", f"--output_dir={tmp_path}"]
    done = run(*launch, TRAIN, recipe("launch_configs"), *flags)
    assert done.returncode == 0, done.stderr[-3000:]
    assert len(list(tmp_path.glob("log/*"))) == 2
    assert evaluations(tmp_path) == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([recipe("code")], "needs a GPU.*--smoke"),
        (["missing.yaml"], "must be a recipe"),
        ([recipe("code"), "--smoke", "--model_name_or_path=./none"], "no model folder"),
        ([recipe("kernels"), "--smoke", "--reward_gpus=97"], "GPU"),
        ([recipe("patches"), "--smoke", "--gradient_accumulation_steps=9"], "8 training tasks"),
        ([recipe("code"), "--smoke", "--use_vllm"], "pip install"),
        ([recipe("code"), "--smoke", "--family=poems"], "Choose from code"),
    ],
)
def test_what_is_missing_stops_it_before_training(arguments, complaint, script, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("trl.GRPOTrainer", None)
    with pytest.raises(SystemExit, match=complaint):
        script("trl/train.py")["main"](arguments)


def test_one_process_with_several_gpus_is_told_what_to_type(script, monkeypatch):
    main, arguments = script("trl/train.py")["main"], [recipe("code"), "--model_name_or_path=./no"]
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5")
    monkeypatch.delenv("LOCAL_RANK", raising=False)
    with pytest.raises(SystemExit, match=r"DEVICES=4 .*accelerate launch --num_processes 2"):
        main(arguments)
    # The missing model is the next check.
    with pytest.raises(SystemExit, match="no model folder"):
        main([*arguments, '--model_init_kwargs={"device_map": "auto"}'])
    monkeypatch.setenv("LOCAL_RANK", "0")
    with pytest.raises(SystemExit, match="no model folder"):
        main(arguments)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "3")
    with pytest.raises(SystemExit, match=r"needs 3 GPUs.*finds 2.*--num_processes"):
        main(arguments)


def test_an_earlier_runs_model_is_not_written_over(script, tiny, tmp_path):
    main, smoke = script("trl/train.py")["main"], [recipe("patches"), "--smoke"]
    (tmp_path / "earlier/model").mkdir(parents=True)
    with pytest.raises(SystemExit, match=r"earlier/model is from an earlier run.*--output_dir"):
        main([*smoke, f"--model_name_or_path={tiny}", "--output_dir=earlier"])
    assert not (tmp_path / "earlier/data").exists()


@pytest.mark.parametrize(
    ("name", "installed", "needed"), [("code", "0.29.1", "1.0"), ("episodes", "1.7.1", "1.8")]
)
def test_an_older_trl_is_refused(name, installed, needed, script, monkeypatch):
    pretend_installed(monkeypatch, trl=installed)
    with pytest.raises(SystemExit, match=f"needs trl {needed} or newer, and this is {installed}"):
        script("trl/train.py")["main"]([recipe(name), "--smoke"])


def test_a_missing_data_file_is_named(script, capsys):
    with pytest.raises(SystemExit, match="2"):
        script("trl/train.py")["main"]([recipe("code"), "--smoke", "--source=mine.jsonl"])
    assert "mine.jsonl" in capsys.readouterr().err


def test_a_misspelt_setting_is_named(script, tmp_path):
    (tmp_path / "mine.yaml").write_bytes(b"\xef\xbb\xbffamily: code\r\nlearning_rat: 1\r\n")
    with pytest.raises(SystemExit, match="no setting called learning_rat"):
        script("trl/train.py")["main"](["mine.yaml", "--smoke"])
