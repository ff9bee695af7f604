"""The aircraft's classes, and their detectors."""

from functools import partial

from perception.detection.designs import Course, Design

CLASSES = ("tanker", "receiver")
ABLATION_STEPS = 400
COURSE = Course(
    compact_steps=5000,
    crop_px=160,
    batch=10,
    scales=(0.85, 1, 1, 1.15),
    paper_steps=80 * 698,
    validations=12,
)

_yolo = partial(Design, "yolo", "darknet", ratios=(1,))
DESIGNS = {
    "gdcn": _yolo(has_gabor=True, darknet_width=2),
    "plain": _yolo(darknet_width=2),  # the same computation
    "narrow": _yolo(),  # the same parameters in its backbone
}
