"""The memory and cores that a process may use. Other machines are stood in for by their files."""

import os
import resource
import types

import psutil
import pytest

from gformat._runtime import limits

MIB = 1 << 20


@pytest.fixture
def machine(save, tmp_path, monkeypatch):
    """Makes the files of a machine with 8 GiB free, and gives its root."""

    def machine(cgroup, files):
        monkeypatch.setattr(psutil, "virtual_memory", lambda: types.SimpleNamespace(available=8192 * MIB))
        save(cgroup, "proc/self/cgroup")
        for name, content in files.items():
            save(str(content), f"sys/fs/cgroup/{name}")
        return tmp_path

    return machine


@pytest.mark.parametrize(
    ("cgroup", "files", "free"),
    [
        ("0::/job", {"job/memory.max": "max"}, 8192),
        ("0::/job", {"job/memory.max": 1024 * MIB, "job/memory.stat": f"anon {256 * MIB} / file {700 * MIB}"}, 768),
        ("0::/job", {"job/memory.max": 1024 * MIB, "job/memory.stat": "anon 0 / shmem 943718400"}, 124),
        ("0::/job/step", {"job/memory.high": 512 * MIB, "job/step/memory.max": 1024 * MIB}, 512),
        (
            "5:cpu,cpuacct:/ / 4:memory:/docker/1",
            {
                "memory/memory.limit_in_bytes": 1024 * MIB,
                "memory/memory.stat": f"total_rss {100 * MIB} / total_shmem {24 * MIB} / total_cache {500 * MIB}",
            },
            900,
        ),
    ],
)
def test_free_memory_heeds_a_container(machine, cgroup, files, free):
    assert limits.free_bytes(machine(cgroup, files)) == free * MIB


def test_free_memory_heeds_ulimit(machine):
    root = machine("0::/", {})
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 1024 * MIB, before[1]))
    try:
        assert limits.free_bytes(root) == pytest.approx(1024 * MIB, abs=16 * MIB)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


@pytest.mark.parametrize(
    ("cgroup", "files", "cores"),
    [
        ("0::/job", {"job/cpu.max": "200000 100000"}, 2),
        ("0::/job", {"cpu.max": "50000 100000", "job/cpu.max": "max 100000"}, 1),
        ("0::/job", {"job/cpu.max": "max 100000"}, 64),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": 250000, "cpu/cpu.cfs_period_us": 100000}, 3),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 64),
    ],
)
def test_cores_heed_a_quota(machine, monkeypatch, cgroup, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    assert limits.usable_cores(machine(cgroup, files)) == cores
