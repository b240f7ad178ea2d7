"""In place of vendor detection, the loader of tuning configs, and the tuner with its SQLite cache.

The configs and heuristics are still the library's own, as it chooses them on an H100.
"""

import itertools
from types import SimpleNamespace

import torch
import triton
from flag_gems.runtime.backend._nvidia import heuristics_config_utils, tune_configs
from flag_gems.runtime.backend._nvidia.hopper import tune_configs as hopper_configs
from triton.language.extra.cuda import libdevice

HAS_TLE = HAS_TLE_DEVICE_MESH = False  # only the library's own fork of Triton has those
device = SimpleNamespace(name="cuda", vendor_name="nvidia")
torch_device_fn = torch.cuda
tl_extra_shim = libdevice


def _triton_version_at_least(*version):
    return tuple(map(int, triton.__version__.split(".")[:2])) >= version[:2]


def libentry():
    return lambda kernel: kernel


def libtuner(configs, key, **options):
    known = "prune_configs_by", "reset_to_zero", "restore_value", "pre_hook", "post_hook"
    return triton.autotune(configs, key, **{n: options[n] for n in known if n in options})


def get_heuristic_config(name):
    return heuristics_config_utils.HEURISTICS_CONFIGS[name]


def get_tuned_config(name):
    entries = (tune_configs.CONTENT | hopper_configs.CONTENT).get(name, [])
    return [config for entry in entries for config in _configs_of(entry)]


def _configs_of(entry):
    """An entry is one config, or a `param_map` whose values may name the entry's lists."""
    options = dict(entry.get("param_map", entry))
    meta = options.pop("META")

    def mixes(places):
        lists = (entry[value] if isinstance(value, str) else [value] for value in places.values())
        return [dict(zip(places, values, strict=True)) for values in itertools.product(*lists)]

    metas = entry[meta] if isinstance(meta, str) else mixes(meta)
    return [triton.Config(each, **chosen) for each in metas for chosen in mixes(options)]
