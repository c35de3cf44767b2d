"""The cores, memory and GPUs that this process may use."""

import ctypes
import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
DRIVER = "libcuda.so.1"


def usable_cores(cgroup: Path = CGROUP, membership: Path = MEMBERSHIP) -> int:
    """Physical cores, within the affinity mask and the CPU quota of a container or a service."""
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    for group in _groups(cgroup, membership, "cpu"):
        match _numbers(group, "cpu.max") or _numbers(group, "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return min(limits)


def free_memory(cgroup: Path = CGROUP, membership: Path = MEMBERSHIP) -> int:
    """Bytes of main memory that can still be had, within the limit of a container or a service."""
    free = int(psutil.virtual_memory().available)
    for group in _groups(cgroup, membership, "memory"):
        for limit in _numbers(group, "memory.max") or _numbers(group, "memory.limit_in_bytes"):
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


def _groups(cgroup: Path, membership: Path, controller: str) -> Iterator[Path]:
    """This process's control group and those above it, any of which may hold a limit."""
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # version 2 names none
            root, group = cgroup / controller if controllers else cgroup, Path(path.lstrip("/"))
            yield from (root / level for level in (group, *group.parents))


def _numbers(group: Path, *files: str) -> list[int]:
    """The numbers in cgroup files; none if a file is absent or says "max" or -1, which mean no limit."""
    try:
        words = [word for file in files for word in (group / file).read_text().split()]
    except OSError:
        return []
    return [int(word) for word in words] if all(word.isdigit() for word in words) else []
