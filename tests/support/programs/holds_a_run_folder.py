"""Claim a folder, and become another program, as verl's recipes do. It ends with its input."""

import os
import runpy
import sys
from pathlib import Path

examples, folder = map(Path, sys.argv[1:])
module = runpy.run_path(str(examples / "run_folder.py"))
run = module["Run"]("verl", "code", None, [], "a/model", episodes=False, smoke=False)
module["claim"](folder, run, [], resumes=False, setting="", to_resume="")
os.execvp("sh", ["sh", "-c", "echo holding; read line"])
