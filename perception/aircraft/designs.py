"""The aircraft's classes, and their detectors."""

from functools import partial

from perception.detection.designs import Course, Design

CLASSES = ("tanker", "receiver")
ABLATION_STEPS = 400
COURSE = Course(
    compact_steps=7000,
    crop_px=128,
    batch=16,
    scales=(0.85, 1, 1, 1.15),
    paper_steps=80 * 698,
    validations=12,
)

_yolo = partial(Design, "yolo", "gabor_darknet", ratios=(1,), class_iou=0.3)
DESIGNS = {
    "gdcn": _yolo(has_gabor=True),
    "plain": _yolo(),  # the same computation
    "narrow": _yolo(darknet_width=8),  # the same parameters in its backbone
}
