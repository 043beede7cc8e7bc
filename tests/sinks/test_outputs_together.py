import json
import socket
import subprocess
import sys
import urllib.request

import cv2
from output_samples import eventually, free_port

from edge_eyes.sinks.preview.token import token_file


def test_run_feeds_every_output_at_once_and_stops_cleanly(mosquitto, tmp_path):
    heard, port = mosquitto.listen(), free_port()
    with socket.socket(type=socket.SOCK_DGRAM) as poses:
        poses.bind(("127.0.0.1", 0))
        poses.settimeout(300)  # the kernels may have to be compiled
        (tmp_path / "config.toml").write_text(
            f'preview = {port}\nmqtt = "mqtt://pi:s3cret@127.0.0.1:{mosquitto.port}"\ndevice-id = "hall"\n'
            f'opentrack = "127.0.0.1:{poses.getsockname()[1]}"\nannotate = "marked.mp4"\n'
        )
        command = [sys.executable, "-m", "edge_eyes", "run", "--demo", "--config", "config.toml"]
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
            try:
                assert len(poses.recv(100)) == 48
                token = token_file().read_text().strip()
                with urllib.request.urlopen(f"http://127.0.0.1:{port}/results?token={token}", timeout=30) as response:
                    assert len(json.loads(response.readline())["faces"]) == 1
                eventually(lambda: heard.texts("hall/health"))
            finally:
                run.terminate()
            out, err = run.communicate(timeout=30)
    assert run.returncode == 0
    assert json.loads(out.splitlines()[0])["events"][0]["kind"] == "face_found"
    assert "s3cret" not in err and token not in err
    assert cv2.VideoCapture(str(tmp_path / "marked.mp4")).read()[0]
    heard.wait_for_presence("offline")
    assert heard.texts("/presence") == ["present", "offline"]
