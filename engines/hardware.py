"""The cores, memory and GPUs that this process may use."""

import ctypes
import math
import os
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")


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
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return 0 if failed else count.value


def _numbers(cgroup: Path, *files: str) -> list[int]:
    """The numbers in cgroup files; none if a file is absent or says "max" or -1, which mean no limit."""
    try:
        words = [word for file in files for word in (cgroup / file).read_text().split()]
    except OSError:
        return []
    return [int(word) for word in words] if all(word.isdigit() for word in words) else []
