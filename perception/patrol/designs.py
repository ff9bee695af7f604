"""The patrol's classes and detectors."""

from perception.detection.designs import Course, Design

CLASSES = ("car", "van", "truck", "bus", "person", "bicycle", "obstacle")
ABLATION_STEPS = 1500
COURSE = Course(compact_steps=5000, is_overhead=True)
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
