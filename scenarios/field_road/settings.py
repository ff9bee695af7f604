"""The scenario's parameters: the environment's, and its own."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from envs.field_settings import CARRIER, RoadSettings
from perception.segmentation.ground import GroundCamera
from perception.segmentation.line import LineFinder, centroid_line, edge_line
from scenarios.harness.detection import lens_of
from scenarios.harness.records import System


class Settings(RoadSettings, frozen=True):
    views: Annotated[int, Meta(ge=1, le=100_000)] = 40  # scored offline in each world
    line: Literal["paper", "best"] = "paper"  # how the line is found in a user's masks

    @property
    def ground_camera(self) -> GroundCamera:
        camera = self.camera
        height_m = CARRIER.ride_m - camera.position[2]
        return GroundCamera(lens_of(camera), np.column_stack([camera.mount, [0, 0, -height_m]]))

    def line_finder(self, system: System) -> LineFinder:
        is_ours = system.source == "best" or (system.is_users and self.line == "best")
        return edge_line if is_ours else centroid_line
