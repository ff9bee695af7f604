"""What a district holds."""

TARGETS = ("car", "van", "truck", "bus", "person", "bicycle", "obstacle")
CLASS_NAMES = ("sky", "open ground", "pavement", "road", "building", "tree", "fixture", *TARGETS)
OPEN_GROUND, PAVEMENT, ROAD, BUILDING, TREE, FIXTURE, FIRST_TARGET = range(1, 8)
TARGET_LABELS = tuple(range(FIRST_TARGET, len(CLASS_NAMES)))
