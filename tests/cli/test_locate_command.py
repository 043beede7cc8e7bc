import csv
import io
import json
import math
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from edge_eyes.cli import main
from edge_eyes.models.bundle import builtin_path, load_bundle, save_bundle
from edge_eyes.sources.demo import demo_frame, demo_pupils

PORTRAIT = demo_frame(0)


@pytest.fixture
def locate(capfd, tmp_path, monkeypatch):
    """Runs the command in a folder with photos/a.png, and gives its status, records and stderr."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    cv2.imwrite("photos/a.png", PORTRAIT)

    def run(*words):
        status = main(["locate", *words])
        out, err = capfd.readouterr()
        records = csv.DictReader(io.StringIO(out)) if "csv" in words else map(json.loads, out.splitlines())
        return status, list(records), err

    return run


def pupils(record):
    (face,) = record["faces"]
    return np.array([[face[eye]["x"], face[eye]["y"]] for eye in ("right_eye", "left_eye")])


def test_every_kind_of_file_gives_the_same_eyes(locate):
    image, exif = Image.fromarray(PORTRAIT[:, :, ::-1]), Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save("photos/turned.jpg", exif=exif, quality=95)
    image.quantize().save("photos/palette.png")
    image.convert("L").save("photos/grau größe 眼.png")
    image.convert("RGBA").save("photos/alpha.png")
    cv2.imwrite("photos/ten-bit.png", PORTRAIT.astype(np.uint16) << 2)
    status, records, err = locate("photos")
    assert (status, len(records), err) == (0, 6, "")
    assert (records[0]["image"], records[0]["width"]) == ("photos/a.png", 320)
    assert np.abs(pupils(records[0]) - demo_pupils(0)).max() < 1.5
    for record in records:
        assert np.abs(pupils(record) - pupils(records[0])).max() < 0.5


def test_a_24_megapixel_photo_gives_the_same_eyes(locate):
    cv2.imwrite("large.jpg", cv2.resize(PORTRAIT[:200, :300], (6000, 4000)))
    _, (record,), _ = locate("large.jpg")
    assert np.abs((pupils(record) + 0.5) / 20 - 0.5 - demo_pupils(0)).max() < 1.5


def test_bad_files_are_reported_and_the_rest_are_done(locate, tmp_path, caplog):
    tiff = bytearray(cv2.imencode(".tif", PORTRAIT)[1])
    tiff[100:4000] = bytes(3900)  # libtiff itself complains of this
    (tmp_path / "bad.tif").write_bytes(tiff)
    (tmp_path / "empty").mkdir()
    status, records, err = locate("bad.tif", "gone.jpg", "empty", "photos")
    assert (status, [record["image"] for record in records]) == (1, ["photos/a.png"])
    assert sorted(message.split(":")[0] for message in caplog.messages) == ["bad.tif", "empty", "gone.jpg"]
    assert all(line.startswith("edge-eyes: ") for line in err.splitlines())


def test_csv_has_a_row_for_each_face_and_no_face_is_no_failure(locate):
    cv2.imwrite("two.png", np.hstack([PORTRAIT, PORTRAIT]))
    cv2.imwrite("dot.png", np.zeros((1, 1), np.uint8))
    status, rows, _ = locate("two.png", "dot.png", "--format", "csv")
    assert (status, [(row["image"], row["id"]) for row in rows]) == (
        0,
        [("two.png", "1"), ("two.png", "2"), ("dot.png", "")],
    )
    assert len(locate("two.png", "--max-faces", "1")[1][0]["faces"]) == 1


def test_the_distance_follows_the_optics_given(locate):
    def distance(*words):
        return locate("photos", *words)[1][0]["faces"][0]["position_mm"][2]

    assert distance("--eye-distance-mm", "31.5") == pytest.approx(distance() / 2, rel=0.01)
    assert distance("--field-of-view", "90") == pytest.approx(distance() * math.tan(math.radians(31.1)), rel=0.03)


def test_annotated_copies_with_the_same_name_do_not_meet(locate, tmp_path):
    (tmp_path / "others").mkdir()
    for name in ("a.png", "a.pgm", "a.pgm.png"):
        cv2.imwrite(f"others/{name}", PORTRAIT[:, :, 1])
    assert locate("photos", "others", "--annotate", "marked")[0] == 0
    assert len(list((tmp_path / "marked").glob("*/*.png"))) == 4
    assert 0 < (cv2.imread("marked/photos/a.png") != PORTRAIT).mean() < 0.1


@pytest.mark.parametrize("words", [("--annotate", "photos"), ("--output", "./photos/../photos/a.png")])
def test_a_picture_is_never_overwritten(locate, words):
    status, records, err = locate("photos", *words)
    assert (status, records) == (1, [])
    assert "is an input" in err
    assert np.array_equal(cv2.imread("photos/a.png"), PORTRAIT)


def test_clueds_clusters_are_drawn_on_request(locate):
    assert locate("photos", "--method", "clued", "--annotate", "plain")[0] == 0
    assert locate("photos", "--method", "clued", "--annotate", "full", "--annotate-clusters")[0] == 0
    assert (cv2.imread("plain/a.png") != cv2.imread("full/a.png")).any()
    assert "needs --method clued" in locate("photos", "--annotate", "full", "--annotate-clusters")[2]


def test_a_forgotten_output_name_spares_the_first_photo(locate, tmp_path):
    cv2.imwrite("photos/b.png", PORTRAIT)
    shutil.copy("photos/a.png", "no-ending")
    for words in (["photos/a.png"], ["photos/a.png", "--format", "csv"], ["no-ending"]):
        before = (tmp_path / words[0]).read_bytes()
        status, _, err = locate("--output", *words, "photos/b.png")
        assert (status, len(err.splitlines()), (tmp_path / words[0]).read_bytes()) == (1, 1, before)


def test_annotation_replaces_its_own_copies_and_no_other_photo(locate, tmp_path):
    assert locate("photos", "--annotate", "marked")[0] == locate("photos", "--annotate", "marked")[0] == 0
    assert [path.name for path in (tmp_path / "marked").iterdir()] == ["a.png"]
    shutil.copytree("photos", "originals")
    status, records, err = locate("photos", "--annotate", "originals")
    assert (status, records) == (1, []) and "originals/a.png is not such a file" in err
    assert np.array_equal(cv2.imread("originals/a.png"), PORTRAIT)


@pytest.mark.parametrize("name", ["results.csv", "results.jsonl"])
def test_results_are_replaced_only_by_a_job_that_succeeds(locate, tmp_path, name):
    assert locate("nosuch/", "--output", name)[0] == 1 and not (tmp_path / name).exists()
    assert locate("photos", "photos", "--output", name)[0] == 0
    earlier = (tmp_path / name).read_text()
    assert locate("nosuch/", "--output", name)[0] == 1 and not list(tmp_path.glob("*partial*"))
    assert locate("photos", "nosuch/", "--output", name)[0] == 1
    assert (tmp_path / name).read_text() == earlier
    assert locate("photos", "--output", name)[0] == 0
    assert (tmp_path / name).read_text() == (tmp_path / name.replace(".", ".partial.")).read_text() != earlier


def test_it_tells_the_light(locate):
    cv2.imwrite("photos/b.png", PORTRAIT // 40)
    assert [record["light"] for record in locate("photos")[1]] == ["ok", "dark"]


def test_it_uses_the_installed_model(locate, tmp_path):
    bundle = load_bundle(builtin_path("cascade"))
    save_bundle(tmp_path / "newer", "cascade", "99.0.0", bundle.settings, bundle.files)
    assert main(["model", "install", "newer"]) == 0
    for words, version in (((), "99.0.0"), (("--model", str(bundle.path)), bundle.version)):
        assert main(["locate", "photos", "--output", "found.jsonl", *words]) == 0
        assert json.loads((tmp_path / "found.jsonl").read_text())["model"] == version
