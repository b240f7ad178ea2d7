"""rewardbox beside its peers: the same work and workers, in one run. See docs/performance.md."""

import argparse
import importlib
from pathlib import Path

from benchmarks.agreement import launch_configs, one_process
from benchmarks.agreement.patches import edit_formats, scores
from benchmarks.report import COMPARED
from benchmarks.speed import (
    audits,
    backends,
    costs,
    graders,
    library,
    overheads,
    replies,
    training,
)
from benchmarks.speed.graders import WORKERS
from benchmarks.speed.kinds import compiled, episodes, gpu_turns, maths, repositories, triton_checks

SPEED = (
    graders.functions,
    graders.floor,
    graders.real,
    graders.programs,
    graders.scaling,
    graders.latency,
)
SPEED += (costs.costs, training.step, training.caller, training.many_workers)
SPEED += (one_process.one_process,)
CODE = (overheads.adapters, overheads.log, overheads.start, library.efficiency, library.datasets)
CODE += (audits.audit, audits.audit_mbpp)
OFFLINE = (
    scores.patch_speed,
    scores.patch_quality,
    scores.hostile_text,
    edit_formats.edit_formats,
    replies.extraction,
    launch_configs.config_baselines,
    launch_configs.config_latency,
)
BENCHMARKS = {
    function.__name__: function
    for function in (
        *SPEED,
        *CODE,
        *OFFLINE,
        compiled.cpp,
        compiled.java,
        compiled.run_code,
        repositories.repositories,
        maths.maths,
        triton_checks.kernels,
        triton_checks.estimates,
        triton_checks.real_kernels,
        gpu_turns.gpu_turns,
        episodes.episodes,
        backends.remote,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(BENCHMARKS)}")
    parser.add_argument("--chart", type=Path, help="draw the comparisons with other graders")
    arguments = parser.parse_args()
    print(f"{f'{WORKERS} workers on each side':<44}{'rewardbox':>9} {'against':>9} {'ratio':>8}")
    for name in arguments.names or BENCHMARKS:
        BENCHMARKS[name]()
        if arguments.chart and name == "programs":  # the last of those
            importlib.import_module("benchmarks.speed.chart").draw(COMPARED, arguments.chart)
