"""The landmarks' classes, and their detectors."""

from functools import partial

from perception.detection.designs import Course, Design

CLASSES = (
    "lighthouse", "water tower", "clock tower", "observatory", "pagoda",
    "carousel", "pyramid", "fountain", "obelisk", "beacon",
)  # fmt: skip
ABLATION_STEPS = 400
COURSE = Course(compact_steps=8000, crop_px=224, batch=8, scales=(0.8, 1, 1, 1.2), turn_deg=3)
CASCADE = (0.5, 0.6, 0.7)

_rcnn = partial(
    Design, "rcnn", anchor_px=28, scales=(0.75, 1.25), positive_iou=0.55, negative_iou=0.3
)
DESIGNS = {
    "full": _rcnn("inception", stage_ious=CASCADE),
    "faster_rcnn": _rcnn("inception", has_pyramid=False),
    "cascade": _rcnn("inception", has_pyramid=False, stage_ious=CASCADE),
    "pyramid": _rcnn("inception"),
    "no_crelu": _rcnn("inception", stage_ious=CASCADE, has_crelu=False),
    "no_inception": _rcnn("inception", stage_ious=CASCADE, has_inception=False),
    "vgg16": _rcnn("vgg16", has_pyramid=False),
    "resnet101": _rcnn("resnet101", has_pyramid=False),
}
