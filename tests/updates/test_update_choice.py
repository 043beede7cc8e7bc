"""Which model a device ends up on."""

import json
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest
from update_rig import EDGE_EYES, copy_of_builtin, edge_eyes, tracked_version

from edge_eyes import device
from edge_eyes.models.bundle import load_bundle
from edge_eyes.updates.channel import Release
from edge_eyes.updates.status import is_newer, model_status


def take(fleet, *versions):
    for version in versions:
        fleet.publish(version)
        assert fleet.update() == 0


def test_a_new_device_runs_the_built_in_model_and_writes_nothing(builtin_version, capsys):
    assert edge_eyes(["model", "status", "--json"]) == 0
    status = json.loads(capsys.readouterr().out)
    assert status["active"] == load_bundle(status["path"]).version == tracked_version() == builtin_version
    assert not device.state_dir().exists()


def test_updates_are_off_until_configured(tmp_path, fleet, capsys):
    config = tmp_path / "config.toml"
    config.write_text("fps = 5\n")
    assert edge_eyes(["model", "update", "--config", str(config)]) == 1
    assert "Updates are off" in capsys.readouterr().err
    assert edge_eyes(["model", "update", "--config", str(config), "--if-configured"]) == 0
    fleet.publish("2.1.0", "--channel", "beta")
    config.write_text(f'fps = 5\n[update]\nurl = "{fleet.url}"\nroot = "{fleet.root}"\nchannel = "beta"\n')
    assert edge_eyes(["model", "update", "--config", str(config), "--if-configured"]) == 0
    assert tracked_version() == "2.1.0"


def test_a_device_follows_only_its_channel(fleet, builtin_version):
    fleet.publish("2.1.0", "--channel", "beta")
    assert fleet.update() == 0
    assert tracked_version() == builtin_version
    fleet.publish("2.1.0")
    assert fleet.update() == 0
    assert load_bundle(model_status()["path"]).version == tracked_version() == "2.1.0"


def test_a_bundle_for_another_method_leaves_the_running_one(fleet, builtin_version, tmp_path):
    fleet.publish("2.1.0", model=copy_of_builtin(tmp_path / "model", "1", "clued"))
    assert fleet.update() == 0
    assert (tracked_version(), model_status("clued")["active"]) == (builtin_version, "2.1.0")


@pytest.mark.parametrize("pattern", ["device-{}", "10000000{:08x}"])
def test_a_rollout_reaches_its_share_and_keeps_them_as_it_rises(pattern):
    def reached(version, percent):
        return {n for n in range(1000) if Release("cascade", version, "", percent).includes(pattern.format(n))}

    assert 80 <= len(reached("2.1.0", 10)) <= 120
    assert reached("2.1.0", 10) < reached("2.1.0", 50)
    assert len(reached("2.1.0", 10) & reached("3.0.0", 10)) < 30
    assert (len(reached("2.1.0", 0)), len(reached("2.1.0", 100))) == (0, 1000)


def test_a_device_outside_a_rollout_takes_the_release_before_until_it_rises(fleet):
    outside = next(name for name in "abcdefgh" if not Release("cascade", "3.0.0", "", 10).includes(name))
    fleet.publish("2.1.0")
    fleet.publish("3.0.0", "--rollout", "10")
    assert fleet.update("--device-id", outside) == 0
    assert tracked_version() == "2.1.0"
    assert fleet.operate("rollout", "--version", "3.0.0", "--rollout", "5") == 1
    assert fleet.operate("rollout", "--version", "3.0.0", "--rollout", "100") == 0
    assert fleet.update("--device-id", outside) == 0
    assert tracked_version() == "3.0.0"


def test_the_id_is_the_set_one_else_the_serial_number_else_the_machine_id(tmp_path, monkeypatch):
    serial, machine = tmp_path / "serial", tmp_path / "machine"
    monkeypatch.setattr(device, "ID_FILES", (serial, machine))
    machine.write_text("abc\n")
    assert device.device_id() == "abc"
    serial.write_text("0000000000000000\0")
    assert device.device_id() == "abc"
    serial.write_text("10000000c0ffee00\0")
    assert device.device_id() == "10000000c0ffee00"
    monkeypatch.setenv("EDGE_EYES_DEVICE_ID", "cab-7")
    assert device.device_id() == "cab-7"


def test_status_names_the_id_that_updates_use(tmp_path, capsys):
    config = tmp_path / "config.toml"
    for table, identity in [("", "top"), ('[update]\ndevice-id = "cab-7"', "cab-7")]:
        config.write_text(f'device-id = "top"\n{table}')
        assert edge_eyes(["model", "status", "--json", "--config", str(config)]) == 0
        assert json.loads(capsys.readouterr().out)["device_id"] == identity


def test_one_command_goes_back_to_the_built_in_model(fleet, builtin_version):
    take(fleet, "2.1.0", "3.0.0")
    assert edge_eyes(["model", "rollback", "--to-builtin"]) == fleet.update() == 0
    assert (tracked_version(), model_status()["rolled_back"]["version"]) == (builtin_version, "3.0.0")


def test_withdrawing_sends_devices_back_as_far_as_the_built_in_model(fleet, builtin_version):
    take(fleet, "2.1.0", "3.0.0")
    for withdrawn, left in [("3.0.0", "2.1.0"), ("2.1.0", builtin_version)]:
        assert fleet.operate("withdraw", "--version", withdrawn) == fleet.update() == 0
        assert tracked_version() == left


def test_a_rollback_lasts_until_something_new_is_published(fleet, builtin_version):
    fleet.publish("2.1.0")
    take(fleet, "3.0.0", "4.0.0")
    for left in ["3.0.0", builtin_version]:
        assert edge_eyes(["model", "rollback"]) == 0
        assert model_status()["last_check"]["result"] == "barred"
        assert fleet.update() == 0
        assert (tracked_version(), model_status()["last_check"]["result"]) == (left, "barred")
    assert edge_eyes(["model", "rollback"]) == 1
    assert model_status()["rolled_back"]["version"] == "3.0.0"
    take(fleet, "5.0.0")
    assert (tracked_version(), model_status()["rolled_back"]) == ("5.0.0", None)


def test_a_local_install_lasts_until_something_newer_is_published(fleet, tmp_path):
    take(fleet, "2.1.0")
    assert edge_eyes(["model", "install", str(copy_of_builtin(tmp_path / "a", "site-a"))]) == fleet.update() == 0
    assert tracked_version() == "site-a"
    with tarfile.open(tmp_path / "b.tar.gz", "w:gz") as archive:
        archive.add(copy_of_builtin(tmp_path / "b", "3.5"), "model")
    assert edge_eyes(["model", "install", str(tmp_path / "b.tar.gz")]) == 0
    take(fleet, "3.0.0")
    assert tracked_version() == "3.5"
    take(fleet, "4.0.0")
    assert tracked_version() == "4.0.0"


def test_status_says_when_the_built_in_model_is_newer(tmp_path, capsys):
    assert edge_eyes(["model", "install", str(copy_of_builtin(tmp_path / "old", "0.0.9"))]) == 0
    assert edge_eyes(["model", "status"]) == 0
    assert model_status()["builtin_newer"] and "newer" in capsys.readouterr().out
    assert is_newer("1.10", "1.9.1") and is_newer("2.1.0", "2.1.0-rc1")
    assert not any([is_newer("2.1.0", "2.1"), is_newer("2.1.0", "site-a"), is_newer("site-a", "2.1.0")])


def test_state_from_a_later_format_is_kept_and_tracking_goes_on(fleet, builtin_version):
    device.state_dir().mkdir()
    (device.state_dir() / "state.json").write_text('{"format": 2}')
    assert fleet.update() == 1
    assert tracked_version() == builtin_version
    assert (device.state_dir() / "state.json").read_text() == '{"format": 2}'


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_what_root_does_stays_the_services_own(fleet, monkeypatch):
    fleet.publish("2.1.0")
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, 65534, 65534)
        monkeypatch.setenv("EDGE_EYES_STATE_DIR", folder)
        subprocess.run([*EDGE_EYES, *fleet.update_words], check=True, umask=0o077)
        assert tracked_version() == "2.1.0"
        assert {path.lstat().st_uid for path in Path(folder).rglob("*")} == {65534}
