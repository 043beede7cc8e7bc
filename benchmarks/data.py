"""The test data and the peers' model files: none is in the repository, so this says where each comes from."""

from edge_eyes.errors import EdgeEyesError

ORIGINS = {
    "bioid": "the BioID Face Database, with its own .eye files",
    "fgnet": "the FG-NET Aging Database, with its own .pts files",
    "scut": "SCUT-FBP5500",
    "london": "Face Research Lab London and Young Adult White Faces (DeBruine and Jones)",
    "closed-eyes": "Closed Eyes in the Wild (Song et al. 2014)",
    "no-face-test": "sonots/tutorial-haartraining and emanhamed/Houses-dataset on GitHub",
    "fairface-val": "FairFace (Karkkainen and Joo), model-labelled with `edge-eyes-lab label`",
    "gaze": "Columbia Gaze (Smith et al. 2013)",
    "blinks": "ZJU Eyeblink (Pan et al. 2007), with the marks of blinkingmatters.com",
    "pose": "Pointing'04 (Gourier et al. 2004)",
    "drivers": "frames of YawDD (Abtahi et al. 2014)",
    "masks": "the Real-World Masked Face Dataset (Wang et al. 2020), with boxes model-labelled by YuNet",
    "sunglasses": "CMU Face Images (Mitchell)",
    "winks": "the Yale Face Database",
    "night": "MRL Eye (Fusek 2018): real infrared eyes, each set with its mirror image into a dimmed `london` face",
    "video": "the NRC-IIT Facial Video Database (Gorodnichy 2005), the CLM-framework and py-feat samples, "
    "the akiyo and foreman sequences, and Intel's sample videos",
    "head-model.npz": "ICT Face Model Light, from ICT-VGL/ICT-FaceKit on GitHub",
    "face_landmarker.task": "MediaPipe's Face Landmarker",
    "face_detection_yunet_2023mar.onnx": "OpenCV Zoo",
    "gaze-estimation-adas-0002.xml": "Intel's Open Model Zoo, with its .bin file",
}


class Missing(EdgeEyesError):
    """Something that a figure needs is not here. The figure is left out, and the others are measured."""


def missing(path: object, name: str) -> Missing:
    return Missing(f"no {path}: it comes from {ORIGINS[name]}")
