"""`edge-eyes-lab render`"""

import argparse
from pathlib import Path

from edge_eyes.cli.options import positive_float, positive_int
from edge_eyes.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "photos", nargs="+", type=Path, metavar="FOLDER", help="labelled pictures for the heads to wear"
    )
    parser.add_argument("--heads", type=Path, required=True, help="ICT-FaceKit's FaceXModel folder, or it as a .npz")
    parser.add_argument("--out", type=Path, required=True, help="a new folder; repeat the command to resume")
    parser.add_argument("--no-faces", nargs="+", type=Path, default=[], metavar="FOLDER", help="backdrops")
    parser.add_argument("--count", type=positive_int, default=1000, help="pictures (default: %(default)s)")
    parser.add_argument("--script", type=Path, help="a CSV file of poses over time, to play as frames instead")
    parser.add_argument("--fps", type=positive_float, default=30.0, help="for --script (default: 30)")
    parser.add_argument("--seed", type=int, default=0)


def main(arguments: argparse.Namespace) -> int:
    if arguments.seed < 0:
        arguments.parser.error("--seed cannot be negative")
    import cv2

    from edge_eyes_lab.faces.portraits import list_photos, load_scenery
    from edge_eyes_lab.render.clips import read_script
    from edge_eyes_lab.render.folder import render_clip, render_folder
    from edge_eyes_lab.render.head_model import load_head_model
    from edge_eyes_lab.render.person import Casting, can_be_worn

    cv2.setNumThreads(0)  # the pictures are too small to gain from threads
    script = arguments.script and read_script(arguments.script)
    casting = Casting(load_head_model(arguments.heads))
    photos = [photo for folder in arguments.photos for photo in list_photos(folder) if can_be_worn(photo)]
    if not photos:
        raise InputError("no picture can be worn: it takes a bare, frontal face, labelled by edge-eyes-lab label")
    scenery = load_scenery(arguments.no_faces)
    if script:
        render_clip(casting, photos, scenery, script, arguments.fps, arguments.seed, arguments.out)
    else:
        render_folder(casting, photos, scenery, arguments.count, arguments.seed, arguments.out)
    return 0
