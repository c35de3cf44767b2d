import os

import pytest

from engines import hardware
from tests.engines import mock_gpu

CONTAINER = "0::/"
SERVICE = "0::/system.slice/quintet.service"
VERSION_1 = "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n3:cpuset:/other"


@pytest.fixture
def control_groups(tmp_path):
    def lay_out(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return tmp_path, tmp_path / "membership"

    return lay_out


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        (CONTAINER, {}, 48),
        (CONTAINER, {"cpu.max": "max 100000"}, 48),
        (CONTAINER, {"cpu.max": "200000 100000"}, 2),
        (CONTAINER, {"cpu.max": "50000 100000"}, 1),
        (SERVICE, {"system.slice/quintet.service/cpu.max": "400000 100000"}, 4),
        (SERVICE, {"system.slice/quintet.service/cpu.max": "9 1", "system.slice/cpu.max": "6 1"}, 6),
        (SERVICE, {"system.slice/other.service/cpu.max": "100000 100000"}, 48),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 48),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        (VERSION_1, {"cpu/docker/abc/cpu.cfs_quota_us": "5", "cpu/docker/abc/cpu.cfs_period_us": "1"}, 5),
        (VERSION_1, {"cpu/other/cpu.cfs_quota_us": "5", "cpu/other/cpu.cfs_period_us": "1"}, 48),
    ],
)
def test_cores_follow_affinity_and_the_quota(control_groups, monkeypatch, membership, files, cores):
    monkeypatch.setattr(hardware.psutil, "cpu_count", lambda logical: 96)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(48)), raising=False)
    assert hardware.usable_cores(*control_groups(membership, files)) == cores


@pytest.mark.parametrize(
    ("membership", "file"),
    [
        (CONTAINER, "memory.max"),
        (SERVICE, "system.slice/quintet.service/memory.max"),
        (VERSION_1, "memory/memory.limit_in_bytes"),
    ],
)
def test_free_memory_keeps_within_the_limit(control_groups, membership, file):
    assert hardware.free_memory(*control_groups(membership, {file: str(2**20)})) < 2**20


def test_reads_each_gpus_memory_and_leaves_no_context_behind(tmp_path, monkeypatch):
    driver = mock_gpu.driver(tmp_path, [24 * 2**30, mock_gpu.CANNOT_BE_OPENED, 80 * 2**30])
    monkeypatch.setattr(hardware, "DRIVER", str(driver))
    assert hardware.free_gpu_memory() == {0: 24 * 2**30, 1: 0, 2: 80 * 2**30}
    assert mock_gpu.contexts_in_use(driver) == 0


def test_without_a_driver_there_are_no_gpus(tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "DRIVER", str(tmp_path / "absent.so"))
    assert hardware.free_gpu_memory() == {}
