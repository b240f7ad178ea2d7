"""The files through which a machine's judges share tensors."""

import os
import tempfile
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox import MachineUnfit
from rewardbox_envs.kernel import store


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return store.folder()


def make(folder, key, size=1000):
    entry = store.Entry(folder, key)
    with entry.held():
        if not entry.trials.exists():
            entry.trials.mkdir()
            (entry.trials / "inputs").write_bytes(bytes(size))
            entry.baseline.write_text("1.5")
    os.utime(entry.trials, ns=(make.clock, make.clock))
    make.clock += 10**9
    return entry


make.clock = 10**18


def test_the_trials_used_longest_ago_make_room_and_their_baselines_stay(folder, monkeypatch):
    monkeypatch.setattr(store, "_MOST_BYTES", 2500)
    for key in "abcad":
        make(folder, key)
    assert sorted(os.listdir(folder / "trials")) == ["a", "c", "d"]
    assert (folder / "baselines/b").read_text() == "1.5"


def test_trials_that_another_is_opening_are_not_dropped(folder):
    entry = make(folder, "a")
    with entry.held():
        thread = threading.Thread(target=entry.drop_trials)
        thread.start()
        thread.join()
        assert entry.trials.is_dir()
    entry.drop_trials()
    assert os.listdir(folder / "trials") == []


def test_a_baseline_that_is_unused_for_a_day_is_forgotten(folder):
    (folder / "baselines/old").write_text("2.0")
    os.utime(folder / "baselines/old", (0, 0))
    make(folder, "new")
    assert os.listdir(folder / "baselines") == ["new"]


def test_a_folder_that_others_can_use_is_refused(folder):
    folder.chmod(0o755)
    with pytest.raises(MachineUnfit, match="not a private folder"):
        store.folder()


LAYOUTS = st.tuples(
    st.sampled_from(["float32", "bfloat16", "int64", "bool"]),
    st.lists(st.integers(0, 5), max_size=3),
)


@pytest.mark.framework
@given(layouts=st.lists(LAYOUTS, max_size=4))
def test_tensors_come_back_as_they_were_from_a_file_and_from_a_room(layouts):
    import torch

    from rewardbox_envs.kernel.gpu import shared_tensors

    generator = torch.Generator().manual_seed(0)
    tensors = [
        torch.randint(3, shape, generator=generator).to(getattr(torch, t)) for t, shape in layouts
    ]
    tensors += [tensor.permute(tuple(reversed(range(tensor.ndim)))) for tensor in tensors]
    with tempfile.NamedTemporaryFile() as saved, tempfile.TemporaryFile() as room:
        shared_tensors.save(Path(saved.name), {"all": tensors})
        room.truncate(1 << 16)
        packed = shared_tensors.Room(room.fileno()).pack({"all": tensors})
        copies = [
            shared_tensors.load(saved.fileno()),
            shared_tensors.Room(room.fileno()).unpack(packed),
        ]
    for copy in copies:
        for ours, theirs in zip(tensors, copy["all"], strict=True):
            assert (ours.dtype, ours.stride()) == (theirs.dtype, theirs.stride())
            assert torch.equal(ours, theirs)
