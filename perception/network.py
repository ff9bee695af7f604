"""An image network, and what must be known to feed it and to read it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct

from perception.class_map import IGNORE, label_key, label_map, parse_class_map
from perception.images import resized

Positive = Annotated[float, Meta(gt=0, le=1e6)]
Finite = Annotated[float, Meta(ge=-1e6, le=1e6)]
Side = Annotated[int, Meta(ge=1, le=8192)]
Feature = Callable[[np.ndarray], np.ndarray]


class Notes(Struct, frozen=True, forbid_unknown_fields=True):
    """What a graph does not say of itself. Its input is (pixels × scale - mean) / std."""

    scale: Positive | None = None  # 1/255 if no one says
    mean: tuple[Finite, Finite, Finite] | None = None
    std: tuple[Positive, Positive, Positive] | None = None
    channels: Literal["rgb", "bgr"] | None = None
    size: tuple[Side, Side] | None = None  # width and height, where the graph takes any
    logits: bool | None = None  # whether its outputs still need a softmax
    classes: list[str] | None = None  # in the order of its outputs
    class_map: dict[str, Any] = {}  # for each of the scenario's classes, the model's names for it

    def indices_among(self, ours: Sequence[str]) -> np.ndarray | None:
        """For each of the model's classes, the scenario's, or IGNORE. None if it names none."""
        if self.classes is None:
            if self.class_map:
                raise ValueError("model.class_map needs the model's own names, in model.classes")
            return None
        known = label_map(ours) | (
            parse_class_map(self.class_map, ours, "model.class_map") if self.class_map else {}
        )
        found = [
            known.get(label_key(name), known.get(str(index), IGNORE))
            for index, name in enumerate(self.classes)
        ]
        if set(found) <= {IGNORE}:
            raise ValueError(
                f"none of the model's classes ({', '.join(self.classes[:12])}) is among: "
                f"{', '.join(ours)}. Map them, as in --set 'model.class_map.{ours[0]}=[\"NAME\"]'"
            )
        return np.array(found)


@dataclass(frozen=True)
class Network:
    """Maps an RGB uint8 image to a list of outputs."""

    run: Callable[[dict[str, np.ndarray]], Sequence[np.ndarray]]
    notes: Notes
    inputs: Sequence[str] = ("rgb",)
    channels_first: bool = True
    dtype: Any = np.float32
    about: dict[str, Any] = field(default_factory=dict)  # if Skyloop trained it

    def _tensor(self, image: np.ndarray) -> np.ndarray:
        notes, axes = self.notes, (2, 0, 1) if self.channels_first else (0, 1, 2)
        pixels = (image[..., ::-1] if notes.channels == "bgr" else image).transpose(axes)[None]
        if self.dtype == np.uint8:
            return np.ascontiguousarray(pixels)
        tensor = np.multiply(pixels, np.float32(notes.scale or 1 / 255), order="C")
        if notes.mean or notes.std:
            mean, std = np.array([notes.mean or (0, 0, 0), notes.std or (1, 1, 1)], np.float32)[
                :, None, None
            ]
            tensor = (tensor - mean.transpose(axes)) / std.transpose(axes)
        return tensor.astype(self.dtype, copy=False)

    def __call__(
        self, image: np.ndarray, features: Mapping[str, Feature] | None = None
    ) -> list[np.ndarray]:
        """In Skyloop's own files, each input may be named after one of `features`."""
        image = resized(image, self.notes.size) if self.notes.size else image
        return list(
            self.run(
                {
                    name: self._tensor(features[name](image) if features and self.about else image)
                    for name in self.inputs
                }
            )
        )
