"""The aircraft's classes, and their detectors."""

from functools import partial

from perception.detection.designs import Course, Design

CLASSES = ("tanker", "receiver")
ABLATION_STEPS = 1000
COURSE = Course(
    compact_steps=14_000,
    crop_px=192,
    batch=8,
    scales=(1,),  # resampling would blur what tells small aircraft apart
    turn_deg=0,
    grain=4,
    paper_steps=80 * 698,
    validations=8,
)

_yolo = partial(Design, "yolo", "gabor_darknet", ratios=(1,), prior_iou=0.45, class_iou=0.3)
DESIGNS = {
    "gdcn": _yolo(has_gabor=True),
    "plain": _yolo(),  # the same computation
    "narrow": _yolo(darknet_width=8),  # the same parameters in its backbone
}
