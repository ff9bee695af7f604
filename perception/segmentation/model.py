"""A segmentation model in an ONNX file: one that Skyloop trained, or anyone's."""

from pathlib import Path

import numpy as np

from perception.onnx_model import OnnxModel


class OnnxSegmenter:
    def __init__(self, path: Path) -> None:
        self.network = OnnxModel(path)
        self.about = self.network.about

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return self.network(image)[0]
