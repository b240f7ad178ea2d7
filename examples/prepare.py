"""Prepare a recipe's data: a `train` and a `held_out` file, in the form that a trainer reads."""

import argparse
import contextlib
import io
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import preflight
from rewardbox import Environment, list_environments, load_environment
from rewardbox.cli import main as rewardbox_main
from rewardbox_envs.maths import MathsTask

MBPP = "google-research-datasets/mbpp"
GSM8K = "openai/gsm8k"
DR_KERNEL = "hkust-nlp/drkernel-rl-data"
SWE_GYM = "SWE-Gym/SWE-Gym-Lite"
VLLM = "https://github.com/vllm-project/vllm"

# Projects of Triton kernels on GitHub, each at a commit. README.md credits them.
KERNEL_PROJECTS = {
    "fla-org/flash-linear-attention": "bc3b101dcb713ddc5bd8924b66754eb68b5ccf89",
    "flagos-ai/FlagGems": "ed2508bcb5a03000e9774734201d840ba362cd11",
    "linkedin/Liger-Kernel": "ead96b618e5c67bddc6a6e9bcb99bfe6b5ab661c",
    "pytorch/FBGEMM": "71d6f8b229d964e61cac24df9bbd2ffcc4b4d378",
    "pytorch/ao": "36027d82d1ad9949597ea16002ff4940374b1b94",
    "dropbox/gemlite": "fd3f9338a96b0c792b7f06fc1b26702aadb7e2d1",
    "facebookresearch/generative-recommenders": "2e81fab69a497fb5e24cd23569adf1e78070e4ec",
    "facebookresearch/xformers": "ca6d2aa0d43241fc8a8dcd872debc2406160160d",
    "meta-pytorch/tritonbench": "db2155c807755c19f5d98c64917ec897f24061f3",
    "BobMcDear/attorch": "67c2772baf33913ef51c2d1064f746ca17b63749",
    "ModelTC/lightllm": "fc72ffab9a3455cfb571f22d45ab777cc29de0de",
    "state-spaces/mamba": "e9594ce1c732d97440f0332fdc43170a2294dbfa",
    "stackav-oss/conch": "e2c5ecfe341574114fef0218dedb1dd0da1e71f2",
    "ROCm/aiter": "e4048607a535ace3a2b51ded31b1c8c2d45c0879",
}
# A commit's tests and benchmarks are no part of its task.
SOURCE_FILES = [
    "*.py",
    *(f":(exclude,glob)**/{name}" for name in ("test_*", "*_test.py", "*test/**", "*tests/**")),
    *(f":(exclude,glob)**/{name}/**" for name in ("bench", "benchmark", "benchmarks", "examples")),
]

# A task's prompt states the size of its tensors, which is larger where answers are timed.
GPU_SIZE = f"max_elements={1 << 25}"

SUFFIXES = {
    "trl": ".jsonl",
    "verl": ".parquet",
    "verl-tool": ".parquet",
    "openrlhf": ".openrlhf.jsonl",
}


def code(source: str | None, smoke: bool, folder: Path) -> list[object]:
    if source or smoke:
        return ["export", source or built_in("function", folder), "--for", "trl"]
    # MBPP's test split stays unseen, so that it is still a fair benchmark.
    return ["export", MBPP, "--config", "full", "--split", "train+validation", "--for", "trl"]


def mix(source: str | None, smoke: bool, folder: Path) -> list[object]:
    if source:
        return ["export", source, "--for", "trl"]
    maths = folder / "maths.jsonl"
    if smoke:
        programs = built_in("function", folder)
        sums = [MathsTask(task=f"What is {n} + 7?", answer=str(n + 7)) for n in range(24)]
        write_tasks(sums, maths)
    else:
        # One `export` takes one config and one split, so each set is first saved whole.
        programs, whole = folder / "code.jsonl", ["--held-out", 0, "--out"]
        rewardbox(*code(None, False, folder), *whole, programs)
        rewardbox(
            "export", GSM8K, "--config", "main", "--split", "train", "--for", "trl", *whole, maths
        )
    return ["export", f"code={programs}", f"maths={maths}", "--for", "trl"]


def patches(source: str | None, smoke: bool, folder: Path) -> list[object]:
    options = [
        *(f"--path={pattern}" for pattern in SOURCE_FILES),
        "--max-files=3",
        "--max-bytes=200000",
        # The recipes take prompts of 6,144 tokens.
        "--excerpt-characters=12000",
        "--max-prompt-characters=16000",
    ]
    if source or smoke:
        return ["mine", source or toy_history(folder), *options]
    clones = [history_up_to(pin, project, folder) for project, pin in KERNEL_PROJECTS.items()]
    return ["mine", *clones, "--contains=@triton.jit", *options]


def repositories(source: str | None, smoke: bool, folder: Path) -> list[object]:
    if smoke and not source:
        source = str(toy_project(folder))
    if source and Path(source, ".git").exists():
        mined = folder / "mined.jsonl"
        rewardbox("mine", source, "--tests", "--held-out", 0, "--out", mined)
        tasks = [mined, "--clones", source]
    else:
        # SWE-bench stays unseen, so that it is still a fair benchmark.
        tasks = [source] if source else [SWE_GYM, "--split", "train"]
    ready = folder / "ready.jsonl"
    ready.unlink(missing_ok=True)
    status = rewardbox_main(["prepare", *map(str, tasks), "--out", str(ready)])
    # It gives 1 if any task cannot be used, as some in every real dataset cannot.
    if status > 1:
        sys.exit(status)
    if not ready.exists():
        sys.exit("No task can be used. Run `rewardbox prepare` with options that mend the causes.")
    return ["export", ready, "--for", "trl"]


def launch_configs(source: str | None, smoke: bool, folder: Path) -> list[object]:
    if source or smoke:
        return ["tuned", source or Path(__file__).with_name("moe_configs")]
    vllm = clone(VLLM, folder, "--depth=1", "--branch=v0.35.0")
    return ["tuned", vllm / "vllm/model_executor/layers/fused_moe/configs"]


def kernels(source: str | None, smoke: bool, folder: Path) -> list[object]:
    if source and any(Path(source).rglob("*.py")):
        return ["kernelbench", source]
    # KernelBench stays unseen, so that it is still a fair benchmark.
    tasks = source or (built_in("kernel", folder) if smoke else DR_KERNEL)
    return ["export", tasks, "--for", "trl"]


# Each gives the command that splits its tasks.
FAMILIES = {
    "code": code,
    "mix": mix,
    "patches": patches,
    "repositories": repositories,
    "launch_configs": launch_configs,
    "kernels": kernels,
}


def built_in(kind: str, folder: Path) -> Path:
    tasks = [env for env in map(load_environment, list_environments()) if env.kind == kind]
    return write_tasks(tasks, folder / "built_in.jsonl")


def write_tasks(tasks: list[Environment], path: Path) -> Path:
    path.write_text("".join(env.to_json() + "\n" for env in tasks))
    return path


def toy_history(folder: Path) -> Path:
    """A repository in which each of four files has its block size doubled twice."""
    repository = folder / "toy_history"
    shutil.rmtree(repository, ignore_errors=True)
    git("init", repository)
    for size in (64, 128, 256):
        for name in ("add", "gelu", "relu", "softmax"):
            (repository / f"{name}.py").write_text(f"BLOCK = {size}\nWARPS = 4\n")
            commit(repository, f"Use blocks of {size} in {name}")
    return repository


def toy_project(folder: Path) -> Path:
    """A repository in which two wrong constants are mended, each with a test."""
    repository, minutes = folder / "toy_project", {"hour": 60, "day": 1440}
    shutil.rmtree(repository, ignore_errors=True)
    git("init", repository)
    for name in minutes:
        (repository / f"{name}.py").write_text("MINUTES = 100\n")
    commit(repository, "Start")
    for name, count in minutes.items():
        (repository / f"{name}.py").write_text(f"MINUTES = {count}\n")
        test = f"import {name}\n\n\ndef test_minutes():\n    assert {name}.MINUTES == {count}\n"
        (repository / f"test_{name}.py").write_text(test)
        commit(repository, f"Correct the number of minutes in one {name}")
    return repository


def commit(repository: Path, message: str) -> None:
    """At a fixed date, so that a second run makes the same commits, and finds them prepared."""
    author = ["-c", "user.name=rewardbox", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    dates = dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], "2026-01-01T12:00:00Z")
    git("-C", repository, "add", ".")
    git("-C", repository, *author, "commit", "-m", message, **dates)


def clone(url: str, folder: Path, *options: str) -> Path:
    target = folder / url.rpartition("/")[2]
    if not target.exists():
        print(f"Cloning {url}", flush=True)
        with tempfile.TemporaryDirectory(dir=folder) as partial:
            git("clone", *options, url, Path(partial, "clone"))
            Path(partial, "clone").rename(target)
    return target


def history_up_to(pin: str, project: str, folder: Path) -> Path:
    """A bare clone with no other branch or tag. Its HEAD is set last, and so marks it as whole."""
    target = folder / "histories" / project.partition("/")[2]
    head = target / "HEAD"
    if not (head.exists() and head.read_text().strip() == pin):
        url = f"https://github.com/{project}"
        print(f"Fetching {url}", flush=True)
        git("init", "--bare", target)
        git("-C", target, "fetch", "--no-tags", url, pin)
        git("-C", target, "update-ref", "--no-deref", "HEAD", pin)
    return target


def git(*arguments: object, **variables: str) -> None:
    if not shutil.which("git"):
        sys.exit("This data comes from a git repository. Install git.")
    command = ["git", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    if done.returncode:
        sys.exit(f"git failed: {done.stderr.strip()}\nTo use a local copy, name it as the source.")


def rewardbox(*arguments: object) -> None:
    if status := rewardbox_main([*map(str, arguments), "--overwrite"]):
        sys.exit(status)


def prepare(
    family: str,
    trainer: str,
    folder: Path,
    source: str | None = None,
    smoke: bool = False,
    fields: Iterable[str] = (),
    timed: bool = False,
) -> None:
    if family not in FAMILIES:
        sys.exit(f"There is no family called {family!r}. Choose from {', '.join(FAMILIES)}.")
    if timed and family != "kernels":
        sys.exit(f"Only kernels are timed on GPUs, and this recipe's family is {family}.")
    if timed or (family == "kernels" and preflight.server_times_kernels()):
        fields = [GPU_SIZE, *fields]
    elif family == "kernels":
        fields = ["speed=estimated", *fields]
    folder.mkdir(parents=True, exist_ok=True)
    rewardbox(*FAMILIES[family](source, smoke, folder), "--out", folder / "tasks.jsonl")
    if not (folder / "tasks.held_out.jsonl").exists():
        sys.exit("There are too few tasks to hold any out. Give a larger source.")

    options = ["--held-out", 0, *(f"--set={field}" for field in fields)]
    # TRL's files are always written, since everything here reads them as tasks.
    for form in dict.fromkeys(["trl", trainer]):
        for tasks, name in (("tasks.jsonl", "train"), ("tasks.held_out.jsonl", "held_out")):
            out = folder / f"{name}{SUFFIXES[form]}"
            with contextlib.redirect_stdout(io.StringIO()):  # it would say "Nothing is held out"
                rewardbox("export", folder / tasks, "--for", form, *options, "--out", out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("family", choices=FAMILIES)
    add("--for", dest="trainer", required=True, choices=SUFFIXES)
    add("--out", dest="folder", type=Path, required=True, help="the folder to write to")
    add("--source", help="your own dataset, git repository or folder of configs or kernels")
    add("--smoke", action="store_true", help="a few tasks, with no data to download")
    add("--timed", action="store_true", help="size kernel tasks for a GPU")
    add("--set", dest="fields", metavar="FIELD=VALUE", action="append", default=[])
    prepare(**vars(parser.parse_args()))
