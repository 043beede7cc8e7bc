"""A login in the repository's URL reaches its server, and nothing else."""

import base64
import json

import pytest
from update_rig import Fleet, edge_eyes

from edge_eyes.device import state_dir
from edge_eyes.updates.status import model_status


def update_from(fleet, url):
    return edge_eyes(["model", "update", "--url", url.format(host=fleet.url[7:]), "--root", str(fleet.root)])


def everything_said(capsys, caplog):
    edge_eyes(["model", "status"])
    files = [path.read_text(errors="replace") for path in state_dir().rglob("*") if path.is_file()]
    return "".join([*capsys.readouterr(), caplog.text, *files]).lower()


def test_the_login_is_sent_and_a_wrong_one_is_named(fleet, capsys, caplog):
    fleet.publish("3.0.0")
    fleet.server.login = "Basic " + base64.b64encode("me@example.org:SECRET#ü/".encode()).decode()
    assert update_from(fleet, "http://me:SECRET@{host}") == 1
    assert "HTTP 401: give the right login" in model_status()["last_check"]["cause"]
    assert update_from(fleet, " http://me%40example.org:SECRET%23ü%2F@{host}/") == 0
    assert model_status()["active"] == "3.0.0"
    assert "secret" not in everything_said(capsys, caplog)


def test_the_login_does_not_follow_a_redirection_to_another_server(fleet, tmp_path):
    def redirect(handler, content):
        handler.send_response(302)
        handler.send_header("Location", other.url + handler.path)
        handler.end_headers()

    with Fleet(tmp_path / "other") as other:
        fleet.server.faults["timestamp.json"] = redirect
        update_from(fleet, "http://me:SECRET@{host}")
    assert other.server.logins == {None} and None not in fleet.server.logins


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://u:SECRET#1@{host}", "%23"),
        ("http://SECRET:12#1@{host}", "%23"),
        ("http://SECRET:12/3@{host}", "%2F"),
        ("http://u:SECRET?@{host}", "%3F"),
        ("http://{host}/?token=SECRET", "query"),
        ("http:/u:SECRET@{host}", "is not like"),
        ("u:SECRET@{host}", "is not like"),
        ("http://u:SECRET@[{host}", "is not like"),
        ("ftp://u:SECRET@{host}", "http:// or https://"),
        ("http://{host}/SECRET", "HTTP 404"),
        ("https://u:SECRET@{host}/SECRET", "cannot reach the server https://127.0.0.1:"),
    ],
)
def test_a_bad_url_is_explained_and_never_repeated(fleet, capsys, caplog, url, cause):
    assert update_from(fleet, url) == 1
    assert cause in model_status()["last_check"]["cause"]
    assert "secret" not in everything_said(capsys, caplog)


def test_a_password_that_release_1_stored_is_not_passed_on():
    cause = "cannot reach the server: Failed to parse: 'u:SECRET' is not a valid host or port"
    check = {"time": "2027-01-01T00:00:00Z", "result": "failed", "cause": cause}
    state_dir().mkdir()
    (state_dir() / "state.json").write_text(json.dumps({"format": 1, "methods": {}, "last_check": check}))
    assert model_status()["last_check"] == check | {"cause": "the repository's URL does not parse"}
