import csv
import io
import json
import os
from pathlib import Path

import numpy as np
import pytest
from output_samples import sample_face, sample_result

from edge_eyes.errors import InputError
from edge_eyes.results import Event, Eye, Face, Result
from edge_eyes.sinks.formats import CSV_COLUMNS, csv_header, csv_rows, json_line, line_format, to_json

STORED = Path(__file__).parent / "stored"
BARE_FACE = Face(2, None, (1.0, 2.0, 3.0, 4.0), Eye(1e-7, -2.5), Eye(3.0, 4.0))


def read_csv(result, image=None):
    text = (csv_header(image=image is not None) + csv_rows(result, image)).decode()
    rows = list(csv.DictReader(io.StringIO(text, newline=""), strict=True))
    assert all(None not in row and None not in row.values() for row in rows)
    return rows


def flat(record, prefix=""):
    for name, value in record._asdict().items():
        if isinstance(value, Eye):
            yield from flat(value, f"{name}_")
        elif isinstance(value, tuple):
            parts = ("x", "y", "width", "height") if name == "box" else "xyz"
            yield from ((f"{prefix}{name}_{part}", number) for part, number in zip(parts, value, strict=False))
        elif value is not None and not isinstance(value, list):
            yield prefix + name, value


def test_json_has_the_names_and_values_of_the_python_objects():
    face, event = sample_face(), Event("blink", 1.5, 1, 0.2)
    line = json_line(sample_result(faces=[face, BARE_FACE], events=[event]))
    record = json.loads(line)
    assert line.count(b"\n") == 1 and line.endswith(b"\n")
    assert tuple(record) == tuple(name for name in Result._fields if name != "picture")
    assert tuple(record["faces"][0]) == Face._fields
    assert record["faces"][0]["left_eye"] == json.loads(json.dumps(face.left_eye._asdict()))
    assert record["faces"][1]["yaw"] is None
    assert record["events"] == [event._asdict()]


def test_csv_has_every_field_exactly():
    result = sample_result(7)
    (row,) = read_csv(result)
    expected = dict(flat(result)) | dict(flat(result.faces[0]))
    assert set(row) == {*expected, "events", "event_details"}
    for name, value in expected.items():
        assert (row[name] if isinstance(value, str) else json.loads(row[name])) == value


def test_csv_leaves_the_unknown_empty_and_tells_no_camera_from_nobody():
    (bare,), (nobody,) = read_csv(sample_result(faces=[BARE_FACE])), read_csv(sample_result(faces=[]))
    (blind,) = read_csv(sample_result(camera="lost", events=[Event("camera_lost", 0.0)]))
    assert (float(bare["right_eye_x"]), bare["right_eye_closed"], bare["position_mm_z"]) == (1e-7, "", "")
    assert (nobody["id"], nobody["camera"]) == ("", "ok")
    assert (blind["camera"], blind["events"]) == ("lost", "camera_lost")


def test_csv_puts_each_event_on_one_row():
    events = [Event("blink", 1.0, 2, 0.2), Event("face_lost", 1.0, 9, closed=True, pitch=-20.0)]
    first, second = read_csv(sample_result(faces=[sample_face(), BARE_FACE], events=events))
    assert (first["events"], second["events"]) == ("face_lost", "blink")
    assert json.loads(first["event_details"]) == [events[1]._asdict()]


def test_file_names_stay_text():
    for name in ('a,"b"\n眼.jpg', "null.png", "a\rb.png"):
        assert read_csv(sample_result(), Path(name))[0]["image"] == name
        assert json.loads(json_line(sample_result(), Path(name)))["image"] == name
    assert read_csv(sample_result(), Path("=1+1.png"))[0]["image"] == "./=1+1.png"
    assert json.loads(json_line(sample_result(), Path(os.fsdecode(b"\xff.png"))))["image"] == "\\xff.png"


def test_the_json_line_is_to_dict_and_never_holds_the_picture():
    dwell = Event("dwell", 1.0, 1, 1.0, screen=(0.5, 0.25), zone="desk")
    result = sample_result(faces=[sample_face(), BARE_FACE], events=[dwell])._replace(picture=np.ones((2, 2), np.uint8))
    assert json.loads(json_line(result)) == json.loads(to_json(result)) == result.to_dict()
    assert list(json.loads(json_line(result))["faces"][0]) == list(result.faces[0].to_dict())
    assert b"picture" not in json_line(result) + json_line(result, Path("a.png")) + to_json([result])


def test_a_zones_name_stays_text():
    for name, cell in (('left, "mirror"', 'left, "mirror"'), ("null", "null"), ("=1+1", "'=1+1")):
        assert read_csv(sample_result(faces=[sample_face()._replace(zone=name)]))[0]["zone"] == cell


def test_the_columns_of_release_1_0_0_keep_their_places():
    released = (STORED / "results-1.0.0.csv").read_text().splitlines()[0].split(",")
    assert list(CSV_COLUMNS[: len(released)]) == released


@pytest.mark.parametrize("name", ["x.tsv", "x.csv.gz", "x.parquet", "x.XLSX", "photo.jpg", "x.avro", "."])
def test_an_ending_that_promises_another_format_is_refused(name):
    with pytest.raises(InputError, match=r"name a \.csv or a \.jsonl"):
        line_format(None, Path(name))


def test_a_named_format_may_have_any_ending_that_does_not_mislead():
    assert line_format("csv", Path("x.eyes")).encode is line_format(None, Path("x.CSV")).encode is csv_rows
    assert line_format(None, Path("eyes.2027-01-02")).encode is line_format(None, Path("eyes")).encode is json_line
    with pytest.raises(InputError):
        line_format("csv", Path("x.csv.gz"))
