"""The patrol's classes and detectors."""

import numpy as np

from perception.detection.designs import Course, Design
from perception.team.tracker import Kinds

CLASSES = ("car", "van", "truck", "bus", "person", "bicycle", "obstacle")
KINDS = Kinds(
    heights_m=np.array([1.5, 2.1, 3.0, 3.2, 1.7, 1.5, 0.9]),
    top_speeds_mps=np.array([9, 9, 9, 9, 2.2, 4.5, 0]),
)
ABLATION_STEPS = 800
COURSE = Course(compact_steps=6000, scales=(0.75, 1, 1, 1, 1, 1.25), is_overhead=True)
DESIGNS = {
    "improved": Design(
        "retina", anchor_px=16, ratios=(0.5, 1, 2, 3), positive_iou=0.4, negative_iou=0.3
    ),
    "retinanet": Design("retina"),
    "yolov3": Design("yolo", "darknet", ratios=(1,)),
    "faster_rcnn": Design(
        "rcnn", anchor_px=20, scales=(0.7, 1.2), positive_iou=0.7, negative_iou=0.3
    ),
    "ssd": Design(
        "ssd", "vgg16", anchor_px=20, scales=(0.7, 1.2), negative_iou=0.5, has_pyramid=False
    ),
}
