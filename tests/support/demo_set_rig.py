import cv2
import pytest

from edge_eyes.sources.demo import demo_frame, demo_pupils


@pytest.fixture(scope="session")
def demo_set(tmp_path_factory):
    """A labelled folder of the demo's frames, as if of three people."""
    folder, lines = tmp_path_factory.mktemp("demo"), ["image,right_x,right_y,left_x,left_y,subject"]
    for index in range(15):
        cv2.imwrite(str(folder / f"{index}.bmp"), demo_frame(index)[:200, 40:280])
        (right_x, right_y), (left_x, left_y) = demo_pupils(index)
        lines.append(f"{index}.bmp,{right_x - 40},{right_y},{left_x - 40},{left_y},{index % 3}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder
