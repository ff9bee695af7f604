"""A segmentation model from a network: one that Skyloop trained, or anyone's."""

import numpy as np

from perception.class_map import IGNORE
from perception.network import Network
from perception.segmentation.classes import BACKGROUND, CLASSES
from perception.segmentation.masks import as_mask


class Segmenter:
    """A class of the model's that is none of ours is background."""

    def __init__(self, network: Network) -> None:
        self.network, self.about = network, network.about
        self.ours = network.notes.indices_among(CLASSES)

    def __call__(self, image: np.ndarray) -> np.ndarray:
        output, theirs = self.network(image)[0], self.network.notes.classes
        if self.ours is None or theirs is None:
            return output
        ours = np.full(IGNORE + 1, IGNORE, np.uint8)
        ours[: len(theirs)] = np.where(self.ours == IGNORE, BACKGROUND, self.ours)
        return ours[as_mask(output, (image.shape[1], image.shape[0]), theirs)]
