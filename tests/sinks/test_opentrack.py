import socket
import struct
from contextlib import closing

import pytest
from output_samples import sample_result, sample_sinks

from edge_eyes.errors import InputError
from edge_eyes.service.outputs import host_and_port
from edge_eyes.sinks.opentrack import OpenTrack


@pytest.fixture
def receiver():
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(30)
        yield receiver


def pose(receiver):
    return struct.unpack("<6d", receiver.recv(100))


@pytest.mark.parametrize(("mirror", "expected"), [(False, (2, 3, 60, -10, -5, 3)), (True, (-2, 3, 60, 10, -5, -3))])
def test_the_packet_is_six_doubles_in_opentracks_units_and_signs(receiver, mirror, expected):
    with sample_sinks(live=True, opentrack=receiver.getsockname()[1], mirror=mirror) as (sink,):
        sink.write(sample_result(), None)
        assert pose(receiver) == expected


@pytest.mark.parametrize("loss", [sample_result(40, faces=[]), sample_result(3, camera="lost")])
def test_a_short_gap_holds_the_pose_and_a_loss_faces_forward_once(receiver, loss):
    with closing(OpenTrack(*receiver.getsockname())) as sink:
        for result in (sample_result(0), sample_result(1, faces=[]), sample_result(2), loss, loss, sample_result(50)):
            sink.write(result, None)
    assert [pose(receiver)[3] for _ in range(5)] == [-10, -10, 0, -10, 0]


def test_a_receiver_that_starts_late_gets_the_next_pose(receiver):
    address = receiver.getsockname()
    receiver.close()
    with closing(OpenTrack(*address)) as sink, socket.socket(type=socket.SOCK_DGRAM) as late:
        sink.write(sample_result(), None)
        late.bind(address)
        late.settimeout(30)
        sink.write(sample_result(), None)
        assert pose(late)[2] == 60


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("pc:1", ("pc", 1)),
        ("pc", ("pc", 9)),
        ("80", ("127.0.0.1", 80)),
        (":80", ("127.0.0.1", 80)),
        ("[::]", ("::", 9)),
    ],
)
def test_addresses_may_leave_out_the_host_or_the_port(text, address):
    assert host_and_port("--flag", text, 9) == address


@pytest.mark.parametrize("text", ["pc:port", "pc:70000", "udp://pc:1", "[::1"])
def test_a_bad_address_is_named(text):
    with pytest.raises(InputError, match="give HOST:PORT"):
        host_and_port("--flag", text, 9)
