"""The cores, memory and GPUs that this process may use."""

import ctypes
import math
import os
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")
DRIVER = "libcuda.so.1"


def usable_cores(cgroup: Path = CGROUP) -> int:
    """Physical cores, within the affinity mask and the container's CPU quota."""
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    match _numbers(cgroup, "cpu.max") or _numbers(cgroup, "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"):
        case [quota, period]:
            limits.append(math.ceil(quota / period))
    return min(limits)


def free_memory(cgroup: Path = CGROUP) -> int:
    """Bytes of main memory that can still be had, within the container's limit."""
    free = int(psutil.virtual_memory().available)
    for limit in _numbers(cgroup, "memory.max") or _numbers(cgroup, "memory/memory.limit_in_bytes"):
        free = min(free, limit - psutil.Process().memory_info().rss)
    return free


def gpu_count() -> int:
    """CUDA devices that the driver shows to this process."""
    try:
        driver = ctypes.CDLL(DRIVER)
    except OSError:
        return 0
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return 0 if failed else count.value


def free_gpu_memory() -> dict[int, int]:
    """Bytes free on each CUDA device, beside this process's context. Zero on one that cannot be opened."""
    return {number: _free_on_gpu(ctypes.CDLL(DRIVER), number) for number in range(gpu_count())}


def _free_on_gpu(driver: ctypes.CDLL, number: int) -> int:
    device, context, free, total = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_size_t(), ctypes.c_size_t()
    driver.cuDeviceGet(ctypes.byref(device), number)
    if driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device):
        return 0
    driver.cuCtxPushCurrent_v2(context)
    driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
    driver.cuCtxPopCurrent_v2(ctypes.byref(context))
    driver.cuDevicePrimaryCtxRelease_v2(device)  # so that a GPU which gets no engine loses no memory
    return free.value


def _numbers(cgroup: Path, *files: str) -> list[int]:
    """The numbers in cgroup files; none if a file is absent or says "max" or -1, which mean no limit."""
    try:
        words = [word for file in files for word in (cgroup / file).read_text().split()]
    except OSError:
        return []
    return [int(word) for word in words] if all(word.isdigit() for word in words) else []
