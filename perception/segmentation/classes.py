"""The paper's eleven classes, in its order, and our colours for them."""

import numpy as np

COLOURS = {
    "background": (96, 96, 96),
    "road": (128, 64, 128),
    "person": (220, 20, 60),
    "vegetation": (107, 142, 35),
    "sky": (135, 190, 235),
    "building": (230, 150, 140),
    "livestock": (255, 130, 0),
    "obstacle": (0, 0, 170),
    "pond": (0, 200, 200),
    "soil": (140, 95, 55),
    "pole": (250, 230, 40),
}
CLASSES = tuple(COLOURS)
BACKGROUND, ROAD = CLASSES.index("background"), CLASSES.index("road")
HAZARDS = tuple(CLASSES.index(name) for name in ("person", "livestock", "obstacle"))
PALETTE = np.zeros((256, 3), np.uint8)
PALETTE[: len(CLASSES)] = list(COLOURS.values())
