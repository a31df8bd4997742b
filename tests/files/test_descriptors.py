"""Locks, syncs and positioned reads. Other systems are stood in for by their modules."""

import errno
import fcntl
import os
import types

import pytest

from gformat._files import descriptors, locks
from gformat._files.locks import LockableFile


def failing(number):
    def call(*arguments):
        raise OSError(number, os.strerror(number))

    return call


@pytest.mark.parametrize("preadv", [True, False])
def test_a_read_is_capped(save, monkeypatch, preadv):
    monkeypatch.setattr(descriptors, "MAX_READ_BYTES", 3)
    if not preadv:
        monkeypatch.delattr(os, "preadv")
    out = bytearray(5)
    with open(save(b"0123456789")) as file:
        assert descriptors.read_at(file.fileno(), memoryview(out), 2) == 3
    assert out == b"234\0\0"


def test_a_sync_is_full_where_the_system_has_that(monkeypatch):
    calls = []
    macos = types.SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda *arguments: calls.append(arguments))
    monkeypatch.setattr(descriptors, "fcntl", macos)
    monkeypatch.setattr(os, "fsync", calls.append)
    descriptors.sync_file(7)
    macos.fcntl = failing(errno.ENOTSUP)
    descriptors.sync_file(8)
    assert calls == [(7, 51), 8]
    macos.fcntl = failing(errno.EIO)
    with pytest.raises(OSError, match="Input/output"):
        descriptors.sync_file(9)


def test_a_folder_that_cannot_be_synced_is_no_error_but_a_failing_disk_is(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", failing(errno.EINVAL))
    descriptors.sync_folder(tmp_path)
    monkeypatch.setattr(os, "fsync", failing(errno.EIO))
    with pytest.raises(OSError, match="Input/output"):
        descriptors.sync_folder(tmp_path)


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

    monkeypatch.setattr(locks, "fcntl", None)
    monkeypatch.setattr(locks, "msvcrt", types.SimpleNamespace(LK_NBLCK=2, locking=locking))
    monkeypatch.setattr(locks, "_LOCK_POLL_SECONDS", 0)
    file = LockableFile(save(""))
    assert not file.lock()
    assert file.lock(wait=True)
    assert len(offsets) == 500
    assert min(offsets) > 1 << 40
    file.close()
