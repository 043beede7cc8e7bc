import numpy as np
import pytest

from edge_eyes.errors import InputError
from edge_eyes.measure.labels import read_labels

CLEAN = "image,right_x,right_y,left_x,left_y,group\na.png,10.5,20,50.25,21,x\nb é.png,11,22.5,51,23,y\n"
PUPILS = [[[10.5, 20], [50.25, 21]], [[11, 22.5], [51, 23]]]


def labels_of(folder, text, encoding="utf-8"):
    (folder / "labels.csv").write_bytes(text.encode(encoding))
    return read_labels(folder)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25"),
        CLEAN.replace("image,right_x", "Image , Right X").replace("left_y", "LEFT_Y"),
        "My labels,,\n\n" + CLEAN.replace("\n", ",,\n,,,,\n\n"),
    ],
)
def test_a_file_as_a_spreadsheet_saves_it_reads_the_same(tmp_path, text):
    labels = labels_of(tmp_path, text)
    assert labels.pupils().tolist() == PUPILS
    assert labels.images == [tmp_path / "a.png", tmp_path / "b é.png"]
    assert labels.texts == {"group": ["x", "y"]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("22.5", "abc"), "line 3: right_y is 'abc'"),
        (CLEAN.replace("22.5", "nan"), "line 3: right_y is 'nan'"),
        (CLEAN.replace("22.5", ""), "line 3: a pupil's cell is empty"),
        (CLEAN.replace("22.5", "22,5"), "line 3: 7 cells under 6"),
        (CLEAN.replace("11,22.5", "51,23"), "line 3: both pupils are at the same place"),
        ("image;right_x;right_y;left_x;left_y\na.png;1,234;5;1,300;6\n", "line 2: right_x is '1,234'"),
        (CLEAN.replace("left_y", "ly"), "no column left_y"),
        (CLEAN.replace("group", "left_y"), "two columns named left_y"),
        (CLEAN.partition("\n")[0], "no rows"),
        (CLEAN.replace("22.5", "TRUE"), "line 3: right_y is 'TRUE'"),
        ("image,closed\na,2\n", "closed is '2', not 1, 0, TRUE or FALSE"),
        ("image,shut_eyes\na,TRUE\n", "not 0, 1 or 2"),
        ("", "no header row"),
    ],
)
def test_a_faulty_file_names_its_fault(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        labels_of(tmp_path, text)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(InputError, match="UTF-8"):
        labels_of(tmp_path, CLEAN, "utf-16")


def test_random_damage_is_read_or_refused_but_never_crashes(tmp_path):
    random, refused = np.random.default_rng(0), 0
    for _ in range(300):
        text = list(CLEAN)
        for place in random.integers(len(text), size=2):
            text[place] = random.choice([*list(',;"\n\t.x9\x00'), ""])
        try:
            assert np.isfinite(labels_of(tmp_path, "".join(text)).pupils()).all()
        except InputError:
            refused += 1
    assert 0 < refused < 300


def test_bioid_eye_files_list_the_left_eye_first_and_count_from_a_corner(tmp_path):
    (tmp_path / "BioID_0000.eye").write_bytes(b"#LX\tLY\tRX\tRY\r\n232\t110\t161\t111\r\n")
    (tmp_path / "BioID_0000.pgm").touch()
    labels = read_labels(tmp_path)
    assert labels.images == [tmp_path / "BioID_0000.pgm"]
    assert labels.pupils().tolist() == [[[160.5, 110.5], [231.5, 109.5]]]


def test_fgnet_points_find_their_picture_in_another_folder_and_case(tmp_path):
    for folder in ("images", "points"):
        (tmp_path / folder).mkdir()
    points = "".join(f"{index} {index + 0.5}\n" for index in range(68))
    (tmp_path / "points" / "001a02.pts").write_text(f"version: 1\nn_points: 68\n{{\n{points}}}\n")
    with pytest.raises(InputError, match="no picture of the same name"):
        read_labels(tmp_path)
    (tmp_path / "images" / "001A02.JPG").touch()
    labels = read_labels(tmp_path)
    assert labels.pupils().tolist() == [[[31, 31.5], [36, 36.5]]]
    assert labels.texts["subject"] == ["001"]


def test_flags_may_be_true_and_false(tmp_path):
    labels = labels_of(tmp_path, "image,closed,hidden,yawn\na,TRUE,false,1\nb,FALSE,True,0\n")
    assert labels.columns("closed", "hidden", "yawn").tolist() == [[1, 0, 1], [0, 1, 0]]


def test_typographic_spaces_and_minus_signs_are_the_plain_ones(tmp_path):
    labels = labels_of(tmp_path, 'image,yaw,group\na,\N{MINUS SIGN}5,East\N{NO-BREAK SPACE}Asian\nb,1,"East\nAsian"\n')
    assert (labels.numbers["yaw"].tolist(), labels.texts["group"]) == ([-5, 1], ["East Asian"] * 2)
