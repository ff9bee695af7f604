"""Make an AirSim camera behave as the `Camera` that a task asks for."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

import cv2
import numpy as np

from envs.airsim.client import Client
from envs.airsim.structs import CameraInfo, Detection, ImageType, Pose
from envs.airsim.transport import RefusedError
from envs.backend import Boxes, Camera, Frame


def _as_regex(wildcard: str) -> str:
    escaped = re.sub(r"[\\^$.|+()\[\]{}]", r"\\\g<0>", wildcard)
    return escaped.replace("*", ".*").replace("?", ".")


def _codes(image: np.ndarray) -> np.ndarray:
    return image.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)


def _margin(image: np.ndarray, camera: Camera) -> int:
    """The rows to cut from the top, and from the bottom, to give an image the camera's shape."""
    height, width = image.shape[:2]
    spare = height - camera.height / camera.stretch * width / camera.width
    if spare < -1:
        raise ValueError(
            f"AirSim's images are {width}×{height}, too low for a {camera.width}×{camera.height} "
            "camera; `skyloop airsim settings` writes a settings.json that fits"
        )
    return max(round(spare / 2), 0)


def _fitted(image: np.ndarray, camera: Camera, interpolation: int) -> np.ndarray:
    """An image's size is fixed in settings.json, so any other is cropped and scaled here."""
    margin = _margin(image, camera)
    cropped = image[margin : len(image) - margin]
    return cv2.resize(cropped, (camera.width, camera.height), interpolation=interpolation)


class Segmenter:
    """Gives each class's meshes one id, and learns the colour that this server shows it in."""

    def __init__(self, client: Client, classes: Mapping[int, Sequence[str]]) -> None:
        self.client = client
        self.classes = classes
        self.colours = dict[int, int]()
        self._numbers: dict[str, int] = {}

    def _paint(self, wildcard: str, label: int) -> None:
        self.client.call("simSetSegmentationObjectID", _as_regex(wildcard), label, True)

    def calibrate(self, vehicle: str, camera: str) -> None:
        def all_as(label: int) -> np.ndarray:
            self._paint("*", label)
            return _codes(self.client.images(vehicle, camera, [ImageType.SEGMENTATION])[0][0])

        blank = all_as(0)
        for label in self.classes:
            painted = all_as(label)
            codes, counts = np.unique(painted[painted != blank], return_counts=True)
            if not len(codes):
                raise ValueError(
                    "to learn AirSim's segmentation colours, the camera must see a mesh"
                )
            self.colours[label] = int(codes[counts.argmax()])
        self._paint("*", 0)
        for label, wildcards in self.classes.items():
            for wildcard in wildcards:
                self._paint(wildcard, label)

    def labels(self, image: np.ndarray) -> np.ndarray:
        codes = _codes(image)
        labels = np.zeros(image.shape[:2], np.uint8)
        for label, colour in self.colours.items():
            labels[codes == colour] = label
        return labels

    def meshes(self, labels: Sequence[int]) -> list[str]:
        patterns = (_as_regex(each) for label in labels for each in self.classes.get(label, ()))
        lists = (
            self.client.call("simListSceneObjects", each, gives=list[str]) for each in patterns
        )
        return sorted({name for names in lists for name in names})

    def number_of(self, mesh: str) -> int:
        return self._numbers.setdefault(mesh, len(self._numbers) + 1)

    def label_of(self, mesh: str) -> int:
        matches = (
            k
            for k, wildcards in self.classes.items()
            if any(fnmatchcase(mesh.lower(), w.lower()) for w in wildcards)
        )
        return next(matches, 0)


class RemoteCamera:
    def __init__(
        self, client: Client, vehicle: str, name: str, origin: np.ndarray, segmenter: Segmenter
    ) -> None:
        self.client, self.vehicle, self.name = client, vehicle, name
        self.origin, self.segmenter = origin, segmenter
        try:
            self._fov_deg = client.call("simGetCameraInfo", name, vehicle, gives=CameraInfo).fov
        except RefusedError as error:
            raise ValueError(f"the vehicle {vehicle!r} has no camera {name!r}: {error}") from error
        self._mount: Pose | None = None
        self._filtered: Sequence[int] | None = None

    def _aim(self, camera: Camera, rotation: np.ndarray) -> None:
        if any(camera.distortion) or camera.exposure_ev:
            raise ValueError("over AirSim, a camera's distortion and exposure are the scene's own")
        if camera.fov_deg != self._fov_deg:
            self.client.call("simSetCameraFov", self.name, float(camera.fov_deg), self.vehicle)
            self._fov_deg = camera.fov_deg
        if (mount := Pose.of(np.array(camera.position), rotation)) != self._mount:
            self.client.call("simSetCameraPose", self.name, mount, self.vehicle)
            self._mount = mount

    def _boxes(self, camera: Camera, image: np.ndarray, labels: Sequence[int]) -> Boxes:
        which = self.name, int(ImageType.SCENE)
        if labels != self._filtered:
            self.client.call("simClearDetectionMeshNames", *which, self.vehicle)
            for wildcard in (w for label in labels for w in self.segmenter.classes.get(label, ())):
                self.client.call("simAddDetectionFilterMeshName", *which, wildcard, self.vehicle)
            self._filtered = labels
        found = self.client.call("simGetDetections", *which, self.vehicle, gives=list[Detection])
        corners = np.array(
            [[end.x_val, end.y_val] for d in found for end in (d.box2D.min, d.box2D.max)]
        ).reshape(-1, 2)
        corners = (corners - [0, _margin(image, camera)]) * (camera.width / image.shape[1])
        return Boxes(
            instance=np.array([self.segmenter.number_of(d.name) for d in found], int),
            label=np.array([self.segmenter.label_of(d.name) for d in found], int),
            xyxy=corners.clip(0, [camera.width, camera.height]).reshape(-1, 4),
            visible=np.full(len(found), np.nan),
        )

    def capture(
        self, camera: Camera, rotation: np.ndarray, truth: bool, boxes_of: Sequence[int]
    ) -> Frame:
        """`rotation` is about the body. AirSim has no instance mask, nor a box's visible share."""
        self._aim(camera, rotation)
        truth = truth or bool(boxes_of)
        types = [ImageType.SCENE]
        if truth:
            types += [ImageType.DEPTH_PLANAR] + [ImageType.SEGMENTATION] * bool(
                self.segmenter.classes
            )
            if self.segmenter.classes and not self.segmenter.colours:
                self.segmenter.calibrate(self.vehicle, self.name)
        (image, *planes), response = self.client.images(self.vehicle, self.name, types)
        planes[1:] = map(self.segmenter.labels, planes[1:])
        depth, classes, *_ = [
            *(_fitted(each, camera, cv2.INTER_NEAREST_EXACT) for each in planes),
            None,
            None,
        ]
        return Frame(
            image=_fitted(
                image, camera, cv2.INTER_AREA if image.shape[1] > camera.width else cv2.INTER_LINEAR
            ),
            position=response.camera_position.array() + self.origin,
            rotation=response.camera_orientation.matrix(),
            depth=depth,
            classes=classes,
            boxes=self._boxes(camera, image, boxes_of) if boxes_of else None,
        )
