import io
import os
import pickle
import random
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from edge_eyes.errors import InputError
from edge_eyes.picture import as_picture
from edge_eyes.sources import images
from edge_eyes.sources.demo import demo_frame
from edge_eyes.sources.images import picture_paths, read_picture

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
COLOUR = demo_frame(0)
GREY = cv2.cvtColor(COLOUR, cv2.COLOR_BGR2GRAY)
PORTRAIT = Image.fromarray(COLOUR[:, :, ::-1])


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp", ".pnm"])
@pytest.mark.parametrize("picture", [COLOUR, GREY], ids=["colour", "grey"])
def test_lossless_files_come_back_exactly(tmp_path, picture, suffix):
    path = tmp_path / f"größe 眼{suffix}"
    path.write_bytes(cv2.imencode(suffix, picture)[1])
    assert np.array_equal(read_picture(path), picture)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm"])
@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("picture", [COLOUR, GREY], ids=["colour", "grey"])
def test_16_bit_files_give_the_clean_picture_at_any_depth(tmp_path, picture, bits, suffix):
    cv2.imwrite(str(tmp_path / f"deep{suffix}"), picture.astype(np.uint16) << bits - 8)
    assert np.array_equal(read_picture(tmp_path / f"deep{suffix}"), picture)


@pytest.mark.parametrize(("mode", "suffix"), [("P", ".png"), ("P", ".gif"), ("RGBA", ".png"), ("CMYK", ".tif")])
def test_other_colour_modes_become_bgr(tmp_path, mode, suffix):
    image = PORTRAIT.convert(mode)
    image.save(tmp_path / f"a{suffix}")
    assert np.array_equal(read_picture(tmp_path / f"a{suffix}")[:, :, 2::-1], image.convert("RGB"))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [(2, "FLIP_LEFT_RIGHT"), (3, "ROTATE_180"), (5, "TRANSPOSE"), (6, "ROTATE_90"), (8, "ROTATE_270")],
)
def test_exif_orientation_is_applied_once(tmp_path, orientation, stored, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    PORTRAIT.transpose(Image.Transpose[stored]).save(tmp_path / f"a{suffix}", exif=exif)
    assert cv2.absdiff(read_picture(tmp_path / f"a{suffix}"), COLOUR).mean() < 4


def test_broken_exif_is_ignored_quietly(tmp_path):
    PORTRAIT.save(tmp_path / "a.jpg", exif=b"Exif\0\0II*\0\x08\0\0\0\x09\0\x12\x01")
    assert read_picture(tmp_path / "a.jpg").shape == COLOUR.shape


@pytest.mark.parametrize(("width", "height"), [(10_001, 10_000), (60_000, 60_000)])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, width, height):
    content = bytearray(cv2.imencode(".png", GREY)[1])
    content[16:24] = struct.pack(">II", width, height)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "huge.png").write_bytes(content)
    with pytest.raises(InputError, match=r"huge\.png.*100 megapixels"):
        read_picture(tmp_path / "huge.png")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".bmp", ".ppm"])
@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_a_file_cut_short_is_named_with_no_other_noise(tmp_path, capfd, suffix, share):
    content = cv2.imencode(suffix, COLOUR)[1]
    (tmp_path / f"cut{suffix}").write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match=f"cut{suffix}: "):
        read_picture(tmp_path / f"cut{suffix}")
    assert capfd.readouterr().err == ""


def test_a_sensors_12_bit_pgm_gives_the_clean_picture(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 320 240 4095\n" + (GREY.astype(np.uint16) << 4).astype(">u2").tobytes())
    assert np.array_equal(read_picture(tmp_path / "a.pgm"), GREY)


def test_a_16_bit_colour_file_cut_short_is_refused_quietly(tmp_path, capfd):
    (tmp_path / "cut.png").write_bytes(cv2.imencode(".png", COLOUR.astype(np.uint16) << 4)[1][:50_000])
    with pytest.raises(InputError, match="cannot be decoded"):
        read_picture(tmp_path / "cut.png")
    assert capfd.readouterr().err == ""


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "PPM"])
def test_damaged_files_give_a_picture_or_an_input_error(tmp_path, kind):
    PORTRAIT.resize((24, 18)).save(clean := io.BytesIO(), kind)
    choose, refused = random.Random(1), 0
    for _ in range(100):
        content = bytearray(clean.getvalue())
        for _ in range(3):
            content[choose.randrange(150)] = choose.randrange(256)
        (tmp_path / "a").write_bytes(content)
        try:
            assert read_picture(tmp_path / "a").dtype == np.uint8
        except InputError:
            refused += 1
    assert refused


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.jpg: No such file"):
        read_picture(tmp_path / "gone.jpg")


def test_a_folder_gives_its_pictures_by_name(tmp_path):
    for name in ("b.JPG", "a.png", "._a.png", "labels.csv", os.fsdecode(b"c\xff.webp")):
        (tmp_path / name).touch()
    (tmp_path / "inner.png").mkdir()
    assert [path.name[0] for path in picture_paths([tmp_path])] == ["a", "b", "c"]
    with pytest.raises(InputError, match="no pictures"):
        picture_paths([tmp_path / "inner.png"])


def oriented(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


@pytest.mark.parametrize("large_from", [0, images.LARGE_JPEG_PIXELS], ids=["large", "small"])
@pytest.mark.parametrize("orientation", range(10))
def test_every_orientation_is_as_pillow_has_it(tmp_path, monkeypatch, orientation, large_from):
    monkeypatch.setattr(images, "LARGE_JPEG_PIXELS", large_from)
    PORTRAIT.save(tmp_path / "a.jpg", exif=oriented(orientation))
    with Image.open(tmp_path / "a.jpg") as image:
        expected = np.asarray(ImageOps.exif_transpose(image))[:, :, ::-1]
    assert cv2.absdiff(read_picture(tmp_path / "a.jpg"), expected).mean() < 0.5


def test_a_large_jpeg_cut_short_is_refused_quietly(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(images, "LARGE_JPEG_PIXELS", 0)
    (tmp_path / "cut.jpg").write_bytes(cv2.imencode(".jpg", COLOUR)[1][:9000])
    with pytest.raises(InputError, match=r"cut\.jpg: the picture cannot be decoded"):
        read_picture(tmp_path / "cut.jpg")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["24-megapixels.png", "48-megapixels.jpg"])
def test_a_large_photo_is_located_in_under_350_mb(tmp_path, name):
    if name.endswith("png"):
        PORTRAIT.convert("RGBA").resize((5656, 4242), Image.Resampling.NEAREST).save(tmp_path / name, compress_level=1)
    else:
        on_its_side = PORTRAIT.transpose(Image.Transpose.ROTATE_90)
        on_its_side.resize((6000, 8000), Image.Resampling.NEAREST).save(tmp_path / name, exif=oriented(6))
    script = "import edge_eyes, sys; print(len(edge_eyes.locate(sys.argv[1])), open('/proc/self/status').read())"
    PORTRAIT.save(tmp_path / "small.png")
    for path in (tmp_path / "small.png", tmp_path / name):  # compiling the kernels takes memory of its own
        words = subprocess.run([sys.executable, "-c", script, path], capture_output=True, check=True).stdout.split()
    assert int(words[0]) == 1 and int(words[words.index(b"VmHWM:") + 1]) * 1024 < 350e6


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_phones_heic_is_read_upright(tmp_path, orientation):
    stored = PORTRAIT if orientation == 1 else PORTRAIT.transpose(Image.Transpose.ROTATE_90)
    heif = pytest.importorskip("pillow_heif").from_bytes("RGB", stored.size, stored.tobytes())
    heif.save(tmp_path / "a.heic", quality=80, exif=oriented(orientation).tobytes())
    assert cv2.absdiff(read_picture(tmp_path / "a.heic"), COLOUR).mean() < 4
    (tmp_path / "cut.heic").write_bytes((tmp_path / "a.heic").read_bytes()[:3000])
    with pytest.raises(InputError, match=r"cut\.heic: the picture cannot be decoded"):
        read_picture(tmp_path / "cut.heic")


def test_heic_without_the_extra_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    with pytest.raises(InputError, match=r"a\.heic: HEIC needs the heic extra"):
        read_picture(tmp_path / "a.heic")


@pytest.mark.parametrize(("name", "tags"), [("a.dng", {50706: b"\1\4\0\0"}), ("a.nef", {254: 1})])
def test_a_raw_file_is_refused_rather_than_its_thumbnail_read(tmp_path, name, tags):
    PORTRAIT.save(tmp_path / name, "TIFF", tiffinfo=tags)
    with pytest.raises(InputError, match="raw file, such as DNG"):
        read_picture(tmp_path / name)


def test_a_frame_that_came_through_pickle_is_not_copied():
    frame = pickle.loads(pickle.dumps(COLOUR))
    assert as_picture(frame) is frame
