import os

import pytest

from engines import hardware


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 48),
        ({"cpu.max": "max 100000"}, 48),
        ({"cpu.max": "200000 100000"}, 2),
        ({"cpu.max": "50000 100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 48),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
    ],
)
def test_cores_follow_affinity_and_the_quota(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr(hardware.psutil, "cpu_count", lambda logical: 96)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: set(range(48)), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert hardware.usable_cores(tmp_path) == cores


def test_free_memory_keeps_within_the_containers_limit(tmp_path):
    (tmp_path / "memory.max").write_text(str(2**30))
    assert hardware.free_memory(tmp_path) < 2**30
