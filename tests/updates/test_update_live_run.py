"""The whole way, with nothing skipped: from the operator's commands to the results of a running `edge-eyes run`."""

import json
import subprocess
from contextlib import contextmanager

import cv2
import pytest
from update_rig import EDGE_EYES, edge_eyes, wait_until

from edge_eyes.sources.demo import demo_frame, demo_pupils
from edge_eyes.updates.status import model_status
from edge_eyes_lab.cli import main as edge_eyes_lab

pytestmark = pytest.mark.usefixtures("real_self_test")


@contextmanager
def running(output, *words):
    """Gives a function that waits for a model to answer, and returns the results so far. No frame may be missing."""

    def results():
        assert run.poll() is None
        return [json.loads(line) for line in output.read_text().split("\n")[:-1]]

    def results_until(version):
        wait_until(lambda: [result["model"] for result in results()[-1:]] == [version], pause=0.1)
        seen = results()
        assert [result["frame"] for result in seen] == list(range(len(seen)))
        return seen

    with output.open("w") as file, subprocess.Popen([*EDGE_EYES, "run", "--demo", *words], stdout=file) as run:
        try:
            yield results_until
        finally:
            run.terminate()


def test_a_track_survives_an_update_and_a_rollback(fleet, builtin_version, tmp_path):
    fleet.publish("2.1.0")
    with running(tmp_path / "results", "--fps", "10") as results_until:
        results_until(builtin_version)
        assert fleet.update() == 0
        results_until("2.1.0")
        assert edge_eyes(["model", "rollback"]) == 0
        assert all([face["id"] for face in result["faces"]] == [1] for result in results_until(builtin_version))


def test_a_freshly_tuned_model_reaches_a_live_run(fleet, tmp_path):
    rows = ["image,right_x,right_y,left_x,left_y"]
    for seconds in range(0, 20, 2):
        cv2.imwrite(str(tmp_path / f"{seconds}.png"), demo_frame(seconds))
        right, left = demo_pupils(seconds)
        rows.append(",".join(map(str, [f"{seconds}.png", *right, *left])))
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    assert edge_eyes_lab(["tune-clued", str(tmp_path), "--trials", "60", "--out", str(tmp_path / "tuned")]) == 0
    fleet.publish("2.1.0", model=tmp_path / "tuned")
    with running(tmp_path / "results", "--method", "clued", "--fps", "10") as results_until:
        results_until(model_status("clued")["builtin"])
        assert fleet.update() == 0
        results_until("2.1.0")
    assert model_status("clued")["trial"]["frames"] > 0
