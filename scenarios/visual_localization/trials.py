"""Each method's error, in views of landmarks from known places."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from agents.landmarks import acceleration_of
from envs.backend import Camera, Frame
from envs.landmark_flight import Instruments, LandmarkFlight
from envs.worlds.seaside.landmarks import FIRST_LANDMARK
from envs.worlds.studio import BOARD, chessboard_views
from perception.camera import PosedCamera
from perception.detection.boxes import Detections, iou
from perception.detection.dither import DITHERS
from perception.detection.drawing import with_boxes
from perception.images import encode_image
from perception.localization.calibration import Calibration, calibrate
from perception.localization.designs import CLASSES
from perception.localization.fixes import Sighting, centre_fix, outline_fixes
from perception.localization.navigator import Navigator
from scenarios.harness.box_records import BoxLog
from scenarios.harness.detection import SHOWN_SCORE, detect, labels_of, lens_of
from scenarios.harness.offline import Examiner
from scenarios.harness.records import System, write_csv
from scenarios.visual_localization.settings import Settings
from scenarios.visual_localization.trial_views import ANGLES, Trial, plan_trials, take_view

HOVER_S, HOVER_HZ = 2.0, 10
CHESSBOARDS = 60
COLUMNS = (
    "method",
    "angle_deg",
    "height_m",
    "off_axis",
    "in_view",
    "right_region",
    "error_m",
    "deviations",
)
# The paper's method with the truth in place of two of its three sources of error, and of all three.
SOURCES = ("/detector", "/geometry", "/sensors", "/exact")


@cache
def calibrated(camera: Camera) -> Calibration:
    views = (
        (f"rendered board {number}", image)
        for number, image in enumerate(chessboard_views(camera, CHESSBOARDS), 1)
    )
    return calibrate(views, BOARD, square_pixels=camera.stretch == 1)


def _error(place: np.ndarray | None, frame: Frame) -> float:
    return math.nan if place is None else float(np.hypot(*(place - frame.position[:2])))


class Trials:
    """One world's."""

    def __init__(
        self,
        task: LandmarkFlight,
        settings: Settings,
        seed: int,
        systems: Sequence[System],
        examiner: Examiner[Detections],
    ) -> None:
        self.task, self.settings, self.systems, self.examiner = task, settings, systems, examiner
        self.rng, self.lens = np.random.default_rng([seed, 2]), calibrated(task.camera).lens
        self.first = next((each for each in systems if each.kind == "model"), None)

    def _sighting(
        self, found: Detections, frame: Frame, instruments: Instruments
    ) -> tuple[Sighting, np.ndarray]:
        """With the acceleration that the instruments read."""
        task = self.task
        read = instruments.read(self.task.backend.truth(), self.task.ground_down, 1 / HOVER_HZ)
        down_m = task.ground_down - float(read["altimeter"][0])
        return Sighting(
            found,
            self.lens,
            instruments.camera_rotation(frame.rotation),
            down_m,
            task.landmarks.astype(float),
        ), acceleration_of(read)

    def _by_source(
        self, sighting: Sighting, frame: Frame, trial: Trial, true_box: Detections
    ) -> Iterator[float]:
        exact = replace(
            sighting,
            lens=lens_of(self.task.camera),
            rotation=frame.rotation,
            down_m=float(frame.position[2]),
        )
        centre = sighting.landmarks[trial.label, :3]
        pixel = PosedCamera(
            exact.lens, np.column_stack([frame.rotation, frame.position])
        ).to_pixels(centre)
        own = sighting.found[sighting.found.labels == trial.label]
        detected, shaped = (centre_fix(replace(exact, found=boxes)) for boxes in (own, true_box))
        yield (
            math.nan
            if detected is None or shaped is None
            else float(np.hypot(*(detected - shaped)))
        )
        yield _error(shaped, frame)
        yield _error(sighting.resect(pixel, centre), frame)
        yield _error(exact.resect(pixel, centre), frame)

    def _hover(
        self, camera: Camera, instruments: Instruments, systems: Sequence[System]
    ) -> dict[str, tuple[float, float]]:
        """Each filter starts knowing only that it hovers. Returns its error, in metres and in
        its own deviations."""
        backend = self.task.backend
        navigators = {each.key: Navigator(len(CLASSES)) for each in systems}
        backend.command(np.zeros((1, 4)))
        for dither in islice(cycle(DITHERS), round(HOVER_S * HOVER_HZ)):
            backend.advance(1 / HOVER_HZ)
            frame = backend.capture(0, camera)
            sighting, acceleration = self._sighting(
                Detections.none(len(CLASSES)), frame, instruments
            )
            for key, found in detect(
                self.examiner, systems, dither.apply(frame.image), None, len(CLASSES)
            ).items():
                navigators[key].coast(acceleration, 1 / HOVER_HZ)
                navigators[key].correct(
                    outline_fixes(replace(sighting, found=dither.undo(found, self.lens.size)))
                )
        return {
            key: (math.nan, math.nan)
            if each.is_lost
            else (
                float(np.hypot(*gap)),
                float(gap @ np.linalg.solve(each.covariance[:2, :2], gap)) ** 0.5,
            )
            for key, each in navigators.items()
            for gap in [each.place - frame.position[:2]]
        }

    def _try(
        self, trial: Trial, boxes: BoxLog | None, pictures: dict[str, np.ndarray]
    ) -> Iterator[list[Any]]:
        settings, (camera, frame) = self.settings, take_view(self.task, trial, self.rng)
        truth = labels_of(frame, FIRST_LANDMARK)
        instruments = Instruments(settings.sensor_noise, self.task.drift, self.rng)
        asked = [each for each in self.systems if boxes or each.role == "main"]
        found = detect(self.examiner, asked, frame.image, truth, len(CLASSES))
        if boxes:
            boxes.add("aimed", truth, found)
        is_own = (truth.labels == trial.label) & ~truth.is_ignored
        true_box = Detections.of_labels(
            truth.xyxy[is_own], np.ones(is_own.sum()), truth.labels[is_own], len(CLASSES)
        )
        sighting, _ = self._sighting(true_box, frame, instruments)
        # A scene with no classes has no true boxes, and there a view is taken to show its landmark.
        view = [
            trial.angle_deg,
            trial.height_m,
            int(trial.is_off_axis),
            int(is_own.any() or frame.classes is None),
        ]
        flown = [each for each in asked if each.role == "main" and each.key in found]
        filtering = list(filter(settings.filters, flown))
        hovered = self._hover(camera, instruments, filtering) if filtering and trial.hovers else {}
        for system in flown:
            own = found[system.key]
            sure = own[(own.labels == trial.label) & (own.confidence >= SHOWN_SCORE)]
            is_right = int(iou(sure.xyxy[:1].astype(float), true_box.xyxy).max(initial=0) >= 0.5)
            if system not in filtering:
                yield [
                    system.key,
                    *view,
                    is_right,
                    _error(centre_fix(replace(sighting, found=own)), frame),
                    math.nan,
                ]
                continue
            alone = Navigator(len(CLASSES))
            alone.correct(outline_fixes(replace(sighting, found=own)))
            yield [
                f"{system.key}/frame",
                *view,
                is_right,
                _error(None if alone.is_lost else alone.place, frame),
                math.nan,
            ]
            if hovered:
                yield [system.key, *view, is_right, *hovered[system.key]]
        if self.first and boxes:
            own = found[self.first.key]
            errors = self._by_source(replace(sighting, found=own), frame, trial, true_box)
            yield from (
                [name, *view, 1, error, math.nan]
                for name, error in zip(SOURCES, errors, strict=True)
            )
            if sum(name.startswith(f"view-{trial.angle_deg}") for name in pictures) < 4:
                pictures[f"view-{trial.angle_deg}-{trial.label}"] = with_boxes(
                    frame.image, own[own.confidence >= SHOWN_SCORE], CLASSES
                )

    def run(self, folder: Path, with_pictures: bool) -> None:
        boxes, pictures, rows = BoxLog(), dict[str, np.ndarray](), []
        for index, trial in enumerate(plan_trials(self.task, self.settings, self.rng)):
            is_aimed = index < self.settings.views // len(ANGLES) * len(ANGLES)
            rows += [
                [*row[:-2], *(f"{each:.5g}" for each in row[-2:])]
                for row in self._try(trial, boxes if is_aimed else None, pictures)
            ]
        boxes.write(folder)
        write_csv(folder / "trials.csv", COLUMNS, rows)
        for name, picture in pictures.items() if with_pictures else ():
            (folder / f"{name}.jpg").write_bytes(encode_image(picture))
