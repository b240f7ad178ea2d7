"""Fuzz one parser with atheris: `fuzz.py TARGET SECONDS`. A finding is saved under `runs/fuzz/`."""

import resource
import sys
from pathlib import Path

import atheris

sys.path.append(str(Path(__file__).parents[2]))

with atheris.instrument_imports(include=["rewardbox", "rewardbox_envs", "rewardbox_server"]):
    from support.fuzz.targets import TARGETS

name, seconds = sys.argv[1:]
target, folder = TARGETS[name], Path("runs/fuzz", name)
(folder / "corpus").mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(target.seeds):
    (folder / f"corpus/{number}").write_bytes(seed.encode() if isinstance(seed, str) else seed)
spelt = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in target.words)
(folder / "words").write_text("".join(f'"{word}"\n' for word in spelt))
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))  # as in a judge
flags = (
    f"-max_total_time={int(seconds)} -timeout=10 -max_len=2048 -verbosity=0 -print_final_stats=1"
)
places = [f"-dict={folder}/words", f"-artifact_prefix={folder}/", f"{folder}/corpus"]
atheris.Setup([sys.argv[0], *flags.split(), *places], target.run)
atheris.Fuzz()
