"""Each bad update is refused with its cause, while the model before it keeps working."""

import gzip
import io
import json
import os
import shutil
import subprocess
import tarfile
import threading

import pytest
from update_rig import EDGE_EYES, Fleet, copy_of_builtin, tracked_version, wait_until

from edge_eyes.device import state_dir
from edge_eyes.updates.archive import pack
from edge_eyes.updates.status import model_status
from edge_eyes.updates.store import Store


@pytest.fixture
def refused(fleet, capsys):
    """Puts the device on 2.0.0, and gives the check that an update fails for `cause` and changes nothing."""
    fleet.publish("2.1.0")
    assert fleet.update() == 0

    def check(cause, *words, barred=False):
        capsys.readouterr()
        assert fleet.update(*words) == 1
        [line] = capsys.readouterr().err.splitlines()
        status = model_status()
        assert cause in line
        assert status["last_check"]["result"] == "failed" and cause in status["last_check"]["cause"]
        assert bool(status["barred"]) == barred
        assert status["active"] == tracked_version() == "2.1.0"
        assert not Store().staging.exists()

    return check


def changed_byte(handler, content):
    at = content.index(b'"expires"') + 13 if b'"expires"' in content else len(content) // 2
    handler.answer(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])


def cut_connection(handler, content):
    handler.answer(content[:100], len(content))


def cut_file(handler, content):
    handler.answer(content[:100], 100)


def endless(handler, content):
    handler.answer(content)
    while True:
        handler.wfile.write(bytes(65536))


def silent(handler, content):
    handler.answer(content[:100], len(content))
    handler.server.closing.wait()


def dripping(handler, content):
    handler.wfile.write(b"HTTP/1.0 200 OK\r\nServer: ")
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b"x")


@pytest.mark.parametrize(
    ("file", "fault", "cause"),
    [
        ("3.0.0.tar.gz", changed_byte, "does not match its signed hash"),
        ("stable.json", changed_byte, "does not match its signed hash"),
        ("targets.json", changed_byte, "does not match its signed hash"),
        ("timestamp.json", changed_byte, "no valid signature"),
        ("3.0.0.tar.gz", cut_connection, "truncated"),
        ("3.0.0.tar.gz", cut_file, "truncated"),
        ("timestamp.json", cut_file, "truncated"),
        ("3.0.0.tar.gz", endless, "longer than it may be"),
        ("timestamp.json", endless, "longer than it may be"),
        ("3.0.0.tar.gz", lambda handler, _: handler.send_error(503), "HTTP 503"),
    ],
)
def test_a_bad_download_is_refused_and_tried_again(fleet, refused, file, fault, cause):
    fleet.publish("3.0.0")
    fleet.server.faults[file] = fault
    refused(cause)
    fleet.server.faults.clear()
    assert fleet.update() == 0
    assert tracked_version() == "3.0.0"


def test_a_download_that_goes_silent_is_given_up(fleet, refused, monkeypatch):
    fleet.publish("3.0.0")
    fleet.server.faults["3.0.0.tar.gz"] = silent
    monkeypatch.setattr("edge_eyes.updates.client.STALL_SECONDS", 0.5)
    refused("stalled: nothing came")


def test_a_server_that_drips_is_given_up(fleet, refused):
    fleet.server.faults["timestamp.json"] = dripping
    refused("stalled: not finished", "--timeout", "0.3")


def test_an_absent_server_stops_updates_only(fleet, refused):
    fleet.__exit__()
    refused("cannot reach the server")


def test_metadata_signed_with_other_keys_is_refused(fleet, refused, tmp_path):
    with Fleet(tmp_path / "other") as other:
        other.publish("3.0.0")
        other.publish("4.0.0")
    shutil.copytree(other.repository, fleet.repository, dirs_exist_ok=True)
    refused("wrong key")


def test_replayed_metadata_is_refused(fleet, refused):
    timestamp = fleet.repository / "metadata" / "timestamp.json"
    old = timestamp.read_bytes()
    assert fleet.operate("renew") == fleet.update() == 0
    timestamp.write_bytes(old)
    refused("replayed older metadata")


def test_expired_metadata_is_refused_until_it_is_renewed(fleet, refused):
    fleet.publish("3.0.0", "--days", "1e-9")
    refused("expired")
    assert fleet.operate("renew") == fleet.update() == 0
    assert tracked_version() == "3.0.0"


def test_a_misspelt_channel_and_a_bad_root_are_named(fleet, refused, tmp_path):
    refused("no channels/stabel.json", "--channel", "stabel")
    refused("No such file", "--root", str(tmp_path / "absent.json"))
    refused("not a repository's root.json", "--root", str(fleet.repository / "metadata" / "timestamp.json"))


def archive_with(folder, name, content=b"", **fields):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.add(folder, ".")
        member = tarfile.TarInfo(name)
        member.size = len(content)
        for field, value in fields.items():
            setattr(member, field, value)
        archive.addfile(member, io.BytesIO(content))
    return gzip.compress(buffer.getvalue(), 1)


@pytest.mark.parametrize(
    ("name", "size", "fields", "cause"),
    [
        ("../../escaped", 1, {}, "leads outside"),
        ("{tmp}/escaped", 1, {}, "leads outside"),
        ("link", 0, {"type": tarfile.SYMTYPE, "linkname": "../../escaped"}, "link"),
        ("link", 0, {"type": tarfile.LNKTYPE, "linkname": "manifest.json"}, "link"),
        ("zeros", 40 * 2**20, {}, "unpacks to more than"),
    ],
)
def test_a_signed_archive_with_more_than_plain_files_is_barred(fleet, refused, tmp_path, name, size, fields, cause):
    folder = copy_of_builtin(tmp_path / "model", "3.0.0")
    fleet.sign_unchecked(folder, archive_with(folder, name.format(tmp=tmp_path), bytes(size), **fields))
    refused(cause, barred=True)
    assert not list(tmp_path.rglob("escaped"))


def test_a_barred_release_is_not_fetched_again_and_the_next_is_taken(fleet, refused, tmp_path):
    fleet.sign_unchecked(copy_of_builtin(tmp_path / "model", "3.0.0"), b"not an archive")
    refused("archive is damaged", barred=True)
    fleet.server.faults["3.0.0.tar.gz"] = cut_file
    assert fleet.update() == 0
    assert model_status()["last_check"]["result"] == "barred"
    fleet.publish("3.0.1")
    assert fleet.update() == 0
    assert (tracked_version(), model_status()["last_check"]["result"]) == ("3.0.1", "updated")


def test_a_newer_format_is_refused_until_the_software_changes(fleet, refused, tmp_path, monkeypatch):
    folder = copy_of_builtin(tmp_path / "model", "3.0.0")
    newer = shutil.copytree(folder, tmp_path / "newer") / "manifest.json"
    newer.write_text(json.dumps(json.loads(newer.read_text()) | {"format": 3}))
    fleet.sign_unchecked(folder, pack(newer.parent))
    refused("format 3 is newer", barred=True)
    monkeypatch.setattr("edge_eyes.models.bundle.FORMAT", 3)
    monkeypatch.setattr("edge_eyes.updates.update.FORMAT", 3)
    assert fleet.update() == 0
    assert tracked_version() == "3.0.0"


def test_a_second_update_at_once_is_refused(fleet, refused, capsys):
    fleet.publish("3.0.0")
    asked, go_on = threading.Event(), threading.Event()
    fleet.server.faults["3.0.0.tar.gz"] = lambda handler, content: (asked.set(), go_on.wait(), handler.answer(content))
    with subprocess.Popen([*EDGE_EYES, *fleet.update_words]) as first:
        try:
            wait_until(asked.is_set)
            assert fleet.update() == 1
        finally:
            go_on.set()
    assert "another update is running" in capsys.readouterr().err
    assert first.returncode == 0
    assert tracked_version() == "3.0.0"


@pytest.fixture
def small_disk():
    """A real file system of 8 MB as the state folder, where mounting is allowed."""
    state_dir().mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "none", state_dir()], capture_output=True).returncode:
        pytest.skip("needs the right to mount")
    yield state_dir()
    subprocess.run(["umount", "--lazy", state_dir()], check=True)


@pytest.mark.parametrize("room", [0, 40_000])
def test_a_full_disk_is_refused_and_tried_again(small_disk, fleet, refused, room):
    fleet.publish("3.0.0")
    free = os.statvfs(small_disk)
    (small_disk / "filler").write_bytes(bytes(free.f_bavail * free.f_frsize - room))
    refused("the disk is full")
    (small_disk / "filler").unlink()
    assert fleet.update() == 0
    assert tracked_version() == "3.0.0"
