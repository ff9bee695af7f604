"""An image network in an ONNX file, on ONNX Runtime."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from perception.images import resized

METADATA_KEY, FORMAT = "skyloop", 1
SHIPPED = Path(__file__).parent / "weights"


class OnnxModel:
    """Maps an RGB uint8 image to the graph's outputs.

    The graph takes float RGB from 0 to 1, channels first or last, at its own fixed size or else
    the image's. In Skyloop's own files, each input is named after one of `features`.
    """

    def __init__(
        self, path: Path, features: Mapping[str, Callable[[np.ndarray], np.ndarray]] | None = None
    ) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # episodes run side by side, and results stay repeatable
        options.log_severity_level = 4  # failures reach us as exceptions
        try:
            self.session = onnxruntime.InferenceSession(
                str(path), options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ValueError(f"{path} is not an ONNX model that can be run: {error}") from error
        notes = self.session.get_modelmeta().custom_metadata_map
        self.about: dict[str, Any] = json.loads(notes.get(METADATA_KEY, "{}"))
        if self.about.get("format", FORMAT) != FORMAT:
            raise ValueError(f"{path} was written by a later Skyloop; upgrade to run it")
        inputs = self.session.get_inputs()
        shape = inputs[0].shape
        is_image = (
            len(shape) == 4 and 3 in (shape[1], shape[3]) and inputs[0].type == "tensor(float)"
        )
        if not is_image or (len(inputs) > 1 and not self.about):
            found = ", ".join(f"{each.type} {each.shape}" for each in inputs)
            raise ValueError(f"{path} must take one float image, 1×3×h×w or 1×h×w×3, not {found}")
        self.channels_first = shape[1] == 3
        height, width = shape[2:] if self.channels_first else shape[1:3]
        self.size = (width, height) if isinstance(width, int) and isinstance(height, int) else None
        self.inputs = {
            each.name: features[each.name] if features and self.about else np.asarray
            for each in inputs
        }

    def __call__(self, image: np.ndarray) -> list[np.ndarray]:
        image = resized(image, self.size) if self.size else image
        feeds = {}
        for name, feature in self.inputs.items():
            pixels = feature(image).transpose(2, 0, 1) if self.channels_first else feature(image)
            feeds[name] = np.multiply(pixels[None], np.float32(1 / 255), order="C")
        return list(self.session.run(None, feeds))
