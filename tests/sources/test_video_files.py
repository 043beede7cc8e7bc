"""Files as ffmpeg, phones and rpicam-vid write them."""

import io
import subprocess
import sys

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from edge_eyes.errors import InputError
from edge_eyes.sources.base import Capture
from edge_eyes.sources.demo import demo_frame
from edge_eyes.sources.video import local_path, open_video

AT_30_FPS = pytest.approx([index / 30 for index in range(90)], abs=0.002)
QUICK = ("-preset", "ultrafast", "-crf", 15)


def read(video, into=None, **settings):
    frames = [] if into is None else into
    with open_video(video, Capture(**settings)) as source:
        frames.extend((picture.copy(), seconds) for picture, seconds in source.frames())
    return frames


def times(video, **settings):
    return [seconds for _, seconds in read(video, **settings)]


def difference(picture, seconds=0):
    return cv2.absdiff(picture, demo_frame(seconds, colour=picture.ndim == 3)).mean()


def jpegs(count):
    return [cv2.imencode(".jpg", demo_frame(index / 30))[1].tobytes() for index in range(count)]


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    "words",
    [
        ("-flags", "+ilme+ildct"),
        ("-pix_fmt", "yuv420p10le"),
        ("-pix_fmt", "yuvj444p"),
        ("-c:v", "libx264rgb"),
        ("-vf", "scale=out_color_matrix=bt709", "-colorspace", "bt709"),
        ("-vf", "scale=240:240,setsar=4/3"),
    ],
    ids=["interlaced", "10-bit", "full-range", "rgb", "bt709", "wide-pixels"],
)
def test_every_kind_of_frame_gives_the_true_picture(ffmpeg, mp4, words, colour):
    frames = read(ffmpeg("a.mp4", "-i", mp4, "-frames", 10, *QUICK, *words), colour=colour)
    assert len(frames) == 10 and frames[0][0].shape == ((240, 320, 3) if colour else (240, 320))
    assert max(difference(*frame) for frame in frames) < 4.5


def test_a_phones_video_is_turned_upright(tmp_path):
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 30, width=240, height=320)
        stream.set_display_rotation(-90)
        on_its_side = av.VideoFrame.from_ndarray(np.rot90(demo_frame(0)).copy(), "bgr24")
        container.mux(stream.encode(on_its_side) + stream.encode())
    assert difference(*read(tmp_path / "a.mp4")[0]) < 5


def test_a_stream_that_changes_shape_is_not_squashed(ffmpeg, mp4, tmp_path):
    wide = ffmpeg("b.ts", "-i", mp4, "-frames", 10, "-vf", "crop=320:160:0:0", "-c:v", "libx264", *QUICK)
    (tmp_path / "both.ts").write_bytes(ffmpeg("a.ts", "-i", mp4, "-c", "copy").read_bytes() + wide.read_bytes())
    frames = read(tmp_path / "both.ts")
    assert [picture.shape for picture, _ in frames] == [(240, 320)] * 90 + [(160, 320)] * 10
    assert [seconds for _, seconds in frames] == pytest.approx([index / 30 for index in range(100)], abs=0.002)


def test_raw_h264_is_timed_at_its_own_rate(ffmpeg, mp4):
    assert times(ffmpeg("a.h264", "-i", mp4, "-c", "copy")) == AT_30_FPS


@pytest.mark.parametrize(
    ("name", "words"), [("a.mjpeg", ()), ("a.hevc", ("-x265-params", "log-level=0:vui-timing-info=0", *QUICK))]
)
def test_a_file_with_no_rate_needs_one(ffmpeg, mp4, name, words):
    video = ffmpeg(name, "-i", mp4, "-frames", 5, *words)
    with pytest.raises(InputError, match=f"{name} does not say its frame rate: give it with --source-fps"):
        open_video(video, Capture())
    assert times(video, source_fps=10) == [0, 0.1, 0.2, 0.3, 0.4]


def test_source_fps_overrules_a_wrong_rate_and_one_picture_needs_none(mp4, tmp_path):
    assert times(mp4, source_fps=120)[60] == 0.5
    (tmp_path / "a.jpg").write_bytes(*jpegs(1))
    assert times(tmp_path / "a.jpg") == [0]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi", "flv"])
@pytest.mark.parametrize(
    "words", [("-f", "lavfi", "-i", "sine=d=8", "-c:a", "aac"), ("-output_ts_offset", 100)], ids=["sound", "late"]
)
def test_long_sound_and_a_late_start_leave_a_file_whole(ffmpeg, mp4, suffix, words):
    assert times(ffmpeg(f"a.{suffix}", "-i", mp4, *words, "-c:v", "copy")) == AT_30_FPS


def test_a_file_trimmed_without_encoding_is_whole(ffmpeg, mp4):
    frames = read(ffmpeg("a.mp4", "-ss", 0.9, "-i", mp4, "-t", 1, "-c", "copy"))
    assert 30 <= len(frames) <= 33 and frames[0][1] == 0 and difference(frames[0][0], 0.9) < 4


def test_a_broadcast_joined_between_key_frames_is_whole(ffmpeg, mp4, tmp_path):
    content = ffmpeg("a.ts", "-i", mp4, "-c", "copy").read_bytes()
    (tmp_path / "late.ts").write_bytes(content[len(content) // 188 // 6 * 188 :])
    assert len(read(tmp_path / "late.ts")) == 60


def test_uneven_times_are_kept(ffmpeg, mp4):
    video = ffmpeg("a.mkv", "-i", mp4, "-vf", "select='lt(n,2)+gt(n,87)'", "-fps_mode", "vfr", *QUICK)
    assert times(video) == pytest.approx([0, 1 / 30, 88 / 30, 89 / 30], abs=0.002)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "flv"])
@pytest.mark.parametrize("start", [0, 100])
def test_a_file_cut_short_gives_its_frames_and_then_says_so(ffmpeg, mp4, suffix, start):
    index_first = ("-movflags", "faststart") if suffix == "mp4" else ()
    video, frames = ffmpeg(f"a.{suffix}", "-i", mp4, "-c", "copy", "-output_ts_offset", start, *index_first), []
    video.write_bytes(video.read_bytes()[: -mp4.stat().st_size // 2])
    with pytest.raises(InputError, match=r"cut short|damaged"):
        read(video, frames)
    assert 30 < len(frames) < 70


def test_a_frame_that_fails_to_decode_is_told_and_the_others_keep_their_times(tmp_path, caplog):
    pictures, frames = jpegs(6), []
    pictures[2] = pictures[2].replace(b"\xff\xc0\x00\x11\x08", b"\xff\xc0\x00\x11\x63")  # 99 bits deep
    (tmp_path / "a.mjpeg").write_bytes(b"".join(pictures))
    with pytest.raises(InputError, match=r"a\.mjpeg is damaged: 1 of its frames"):
        read(tmp_path / "a.mjpeg", frames, source_fps=10)
    assert [seconds for _, seconds in frames] == [0, 0.1, 0.3, 0.4, 0.5] and "cannot be decoded" in caplog.text


def in_a_process(video, spare_megabytes):
    """The number of frames, the error, and the growth of peak memory in MB."""
    script = """
import resource, sys
import edge_eyes.sources.decoder
from edge_eyes.sources.base import Capture
from edge_eyes.sources.video import open_video
def megabytes(name): return next(int(line.split()[1]) for line in open("/proc/self/status") if name in line) // 1024
limit, before, count, message = (megabytes("VmSize") + int(sys.argv[2])) * 2**20, megabytes("VmHWM"), 0, ""
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
try:
    for _ in open_video(sys.argv[1], Capture()).frames(): count += 1
except edge_eyes.InputError as error:
    message = str(error)
print(count, message, megabytes("VmHWM") - before, sep="|")
"""
    done = subprocess.run([sys.executable, "-c", script, video, str(spare_megabytes)], capture_output=True, check=True)
    count, message, growth = done.stdout.decode().split("|")
    return int(count), message, int(growth)


@pytest.mark.parametrize("spare", [15, 40, 60])
def test_running_out_of_memory_is_never_silent(ffmpeg, spare):
    video = ffmpeg("4k.mp4", "-f", "lavfi", "-i", "color=s=3840x2160", "-frames", 8, *QUICK, "-refs", 6)
    count, message, _ = in_a_process(video, spare)
    assert count < 8 and "4k.mp4" in message and ("memory" in message or "failed to decode" in message)


@pytest.mark.parametrize("suffix", ["avi", "mjpeg"])
def test_a_huge_video_is_refused_from_its_header(ffmpeg, tmp_path, suffix):
    Image.new("L", (16, 16)).save(small := io.BytesIO(), "JPEG")
    huge = small.getvalue().replace(b"\x08\x00\x10\x00\x10", b"\x08" + (12000).to_bytes(2) * 2)
    video = tmp_path / f"huge.{suffix}"
    with av.open(video, "w") as container:
        stream = container.add_stream("mjpeg", 30, width=12000, height=12000, pix_fmt="yuvj420p")
        for index in range(3):
            packet = av.Packet(huge)
            packet.stream, packet.pts, packet.dts = stream, index, index
            container.mux(packet)
    count, message, growth = in_a_process(video, 4000)
    assert count == 0 and "100 megapixels" in message and growth < 60


def test_sound_with_a_cover_picture_is_no_video(ffmpeg, clip):
    song = ffmpeg("a.mp3", "-f", "lavfi", "-i", "sine=d=1", "-i", clip, "-map", 0, "-map", 1, "-frames:v", 1)
    with pytest.raises(InputError, match="not a video"):
        read(song)


def test_a_file_url_is_the_file(mp4, tmp_path):
    (tmp_path / "a b.mp4").write_bytes(mp4.read_bytes())
    assert local_path((tmp_path / "a b.mp4").as_uri()) == tmp_path / "a b.mp4"
    assert times((tmp_path / "a b.mp4").as_uri()) == AT_30_FPS
