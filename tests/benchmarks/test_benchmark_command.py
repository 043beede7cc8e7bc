import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks.accuracy.blinks import Outcome, match_blinks
from benchmarks.accuracy.gaze import after_nine_targets
from benchmarks.accuracy.pupils import on_its_side
from benchmarks.headline import headline
from benchmarks.report import Table, read_table, rewrite_docs
from edge_eyes import locate
from edge_eyes.measure.labels import Labels
from edge_eyes.methods.pupil_error import pupils_of
from edge_eyes.sources.demo import demo_frame

ROOT = Path(__file__).resolve().parents[2]


def test_it_runs_what_its_data_allows_and_says_where_the_rest_comes_from(tmp_path):
    (folder := tmp_path / "data" / "london").mkdir(parents=True)
    cv2.imwrite(str(folder / "a.png"), demo_frame(0))
    pupils = ",".join(map(str, np.ravel(pupils_of(locate(demo_frame(0))[0]))))
    (folder / "labels.csv").write_text(f"image,right_x,right_y,left_x,left_y\na.png,{pupils}\n")
    pages = {page: page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}
    command = [sys.executable, "-m", "benchmarks", "--shared", tmp_path, "--cache", tmp_path / "cache"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "100.0 / 100.0 / 100.0" in done.stdout
    assert all(origin in done.stderr for origin in ("BioID", "Columbia Gaze", "ZJU", "NRC-IIT", "Face Landmarker"))
    assert all(page.read_text() == text for page, text in pages.items())


def test_the_readme_has_the_figures_of_the_benchmarks_page():
    assert f"<!-- headline -->\n{headline(ROOT / 'docs' / 'benchmarks.md')}\n" in (ROOT / "README.md").read_text()


def test_a_table_is_rewritten_in_its_place_and_read_back(tmp_path):
    (page := tmp_path / "page.md").write_text("<!-- a -->\nold\n<!-- end -->\ntext\n<!-- b -->\n<!-- end -->\n")
    assert rewrite_docs([page], Table("b", ["case", "us"], [["one", 1]])) == 1
    assert read_table(page, "b") == {"one": {"case": "one", "us": "1"}}
    assert page.read_text().startswith("<!-- a -->\nold\n<!-- end -->\ntext\n")


def test_a_blink_finds_one_mark_and_may_miss_it_by_a_little():
    marks, blinks = [(1.0, 1.2), (1.25, 1.5), (3.0, 3.2), (5.0, 5.2)], [(1.1, 1.3), (3.25, 3.4), (5.3, 5.4)]
    assert match_blinks(marks, blinks, True) == Outcome(marked=4, found=2, reported=3, right=2, asleep=True)


def test_nine_targets_undo_an_affine_error_and_are_not_scored_themselves():
    rows = np.array([(h, x, y) for h in (-15, 0, 15) for x in range(-15, 16, 5) for y in (-10, 0, 10)], float)
    labels, truth = Labels([Path()] * len(rows), {"yaw": rows[:, 0]}, {"person": ["1"] * len(rows)}), rows[:, 1:]
    answers = truth @ [[0.7, 0.1], [0, 1.2]] + rows[:, :1]
    assert after_nine_targets(labels, answers, truth) == pytest.approx(0, abs=1e-4)
    assert after_nine_targets(labels, truth + np.outer(truth[:, 0] % 15 != 0, (0, 2)), truth) == pytest.approx(2)


@pytest.mark.parametrize("seed", range(4))
def test_labels_follow_a_picture_onto_its_side(seed):
    picture = np.arange(12, dtype=np.uint8).reshape(3, 4)
    turned, pupils = on_its_side(picture, np.array([[1.0, 0], [3, 2]]), np.random.default_rng(seed))
    assert [turned[int(y), int(x)] for x, y in pupils] == [1, 11]
