"""Limits, locks and syncs. Other systems are stood in for by their files, or by their modules."""

import errno
import fcntl
import os
import resource
import types

import pytest

from gformat import _system
from gformat._system import LockableFile

MIB = 1 << 20


@pytest.fixture
def machine(save, tmp_path):
    """Makes the files of a machine with 8 GiB free, and gives its root."""

    def machine(cgroup, files):
        save("MemTotal: 99999999 kB / MemAvailable: 8388608 kB", "proc/meminfo")
        save(cgroup, "proc/self/cgroup")
        for name, content in files.items():
            save(str(content), f"sys/fs/cgroup/{name}")
        return tmp_path

    return machine


def failing(number):
    def call(*arguments):
        raise OSError(number, os.strerror(number))

    return call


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
    assert _system.free_bytes(machine(cgroup, files)) == free * MIB


def test_free_memory_heeds_ulimit(machine, save):
    root = machine("0::/", {})
    save(f"Name: python / VmSize: {(1 << 30) - 1024} kB", "proc/self/status")
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (1 << 40, before[1]))
    try:
        assert _system.free_bytes(root) == MIB
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def test_memory_is_guessed_without_proc(tmp_path, monkeypatch):
    assert _system.free_bytes(tmp_path) == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    assert _system.resident_bytes(tmp_path) > _system.resident_bytes() // 2 > MIB
    monkeypatch.delattr(os, "sysconf")
    monkeypatch.setattr(_system, "resource", None)
    assert (_system.free_bytes(tmp_path), _system.resident_bytes(tmp_path)) == (2048 * MIB, 64 * MIB)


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
    assert _system.usable_cores(machine(cgroup, files)) == cores


@pytest.mark.parametrize("preadv", [True, False])
def test_a_read_is_capped(save, monkeypatch, preadv):
    monkeypatch.setattr(_system, "MAX_READ_BYTES", 3)
    if not preadv:
        monkeypatch.delattr(os, "preadv")
    out = bytearray(5)
    with open(save(b"0123456789")) as file:
        assert _system.read_at(file.fileno(), memoryview(out), 2) == 3
    assert out == b"234\0\0"


def test_a_sync_is_full_where_the_system_has_that(monkeypatch):
    calls = []
    macos = types.SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda *arguments: calls.append(arguments))
    monkeypatch.setattr(_system, "fcntl", macos)
    monkeypatch.setattr(os, "fsync", calls.append)
    _system.sync_file(7)
    macos.fcntl = failing(errno.ENOTSUP)
    _system.sync_file(8)
    assert calls == [(7, 51), 8]
    macos.fcntl = failing(errno.EIO)
    with pytest.raises(OSError, match="Input/output"):
        _system.sync_file(9)


def test_a_folder_that_cannot_be_synced_is_no_error_but_a_failing_disk_is(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", failing(errno.EINVAL))
    _system.sync_folder(tmp_path)
    monkeypatch.setattr(os, "fsync", failing(errno.EIO))
    with pytest.raises(OSError, match="Input/output"):
        _system.sync_folder(tmp_path)


def test_a_lock_ends_with_its_file_even_if_a_forked_child_lives(save):
    first, second = LockableFile(save("")), LockableFile(save(""))
    assert first.lock()
    assert not second.lock()
    started, finished = os.pipe(), os.pipe()
    child = os.fork()
    if not child:
        os.write(started[1], b".")
        os.read(finished[0], 1)
        os._exit(0)
    os.read(started[0], 1)
    try:
        assert not second.lock()
        first.close()
        assert second.lock()
    finally:
        os.write(finished[1], b".")
        os.waitpid(child, 0)
        second.close()


def test_without_locks_a_job_goes_on_with_a_warning(save, monkeypatch, caplog):
    monkeypatch.setattr(fcntl, "flock", failing(errno.ENOSYS))
    file = LockableFile(save(""))
    assert file.lock()
    assert "has no locks" in caplog.text
    file.close()


def test_a_windows_lock_lies_past_the_end_and_waits_as_long_as_it_takes(save, monkeypatch):
    offsets = []

    def locking(descriptor, mode, size):
        offsets.append(os.lseek(descriptor, 0, os.SEEK_CUR))
        if len(offsets) < 500:
            raise PermissionError

    monkeypatch.setattr(_system, "fcntl", None)
    monkeypatch.setattr(_system, "msvcrt", types.SimpleNamespace(LK_NBLCK=2, locking=locking))
    monkeypatch.setattr(_system, "_LOCK_POLL_SECONDS", 0)
    file = LockableFile(save(""))
    assert not file.lock()
    assert file.lock(wait=True)
    assert len(offsets) == 500
    assert min(offsets) > 1 << 40
    file.close()
