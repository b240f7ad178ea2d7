"""What the stand-in GPU holds in one process: its memory, its clock, and an error that sticks."""

import contextlib
import ctypes
import time

from torch.multiprocessing.reductions import StorageWeakRef

_SECONDS_FOR_A_LAUNCH, _BYTES_FOR_A_SECOND = 3e-6, 2e12

driver = ctypes.CDLL("libcuda.so.1")
clock = 0.0  # what its events read. It follows the work asked for, so timings repeat exactly
error = None
_allocations = {}


def start():
    with working():
        if code := driver.cuInit(0):
            raise RuntimeError(f"cuInit gave {code}")
    driver.keep_memory_cheap()


def holds(tensor):
    return getattr(tensor.untyped_storage(), "is_on_device", False)


def take(tensor):
    tensor.untyped_storage().is_on_device = True


def give_out_the_address_of(tensor):
    storage = tensor.untyped_storage()
    _allocations[storage.data_ptr()] = storage.nbytes(), StorageWeakRef(storage)


def allocation_at(address):
    """The start and the size of the device's memory there, or `None`."""
    for start, (size, storage) in list(_allocations.items()):
        if storage.expired():
            del _allocations[start]
        elif start <= address <= start + size:
            return start, size
    return None


def spend(size, seconds=0.0):
    global clock
    clock += _SECONDS_FOR_A_LAUNCH + size / _BYTES_FOR_A_SECOND + seconds


def check():
    if error:
        raise RuntimeError(f"CUDA error: {error}")


@contextlib.contextmanager
def working():
    """The CPU time of what a real GPU would do itself goes in the log, for a benchmark."""
    started = time.process_time()
    try:
        yield
    finally:
        driver.log_work(ctypes.c_double(time.process_time() - started))
