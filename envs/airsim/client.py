"""One way to call all three dialects."""

from typing import Any

import cv2
import numpy as np
from msgspec import UNSET, ValidationError

from envs.airsim import wire
from envs.airsim.dialects import DIALECTS, Dialect
from envs.airsim.settings import Mode
from envs.airsim.structs import ImageRequest, ImageResponse, ImageType, Pose
from envs.airsim.transport import RefusedError, SocketTransport, StockTransport, Transport

CAPTURE_TRIES = 5
FARTHEST_M = 10_000.0  # depth is float16, and past this it is the sky's


class Client:
    def __init__(self, backend: Any, timeout_s: float) -> None:
        """`backend` is an `airsim://` address, or a stock client."""
        self.transport: Transport = (
            SocketTransport(backend, timeout_s)
            if isinstance(backend, str)
            else StockTransport(backend)
        )
        try:
            self.dialect = self._detect()
        except BaseException:
            self.transport.close()
            raise

    def _detect(self) -> Dialect:
        if wire.from_wire(self.transport.call("getServerVersion"), int, False) >= 3:
            return DIALECTS["cosys"]
        if isinstance(self.transport.call("simGetVehiclePose", ""), list):
            return DIALECTS["colosseum"]
        try:
            self.transport.call("simGetImages", [], "", False)
        except RefusedError as error:
            if "number of arguments" in str(error):
                raise ValueError(
                    "this AirSim is 1.5 or older, and Skyloop needs 1.6 or later"
                ) from error
        return DIALECTS["airsim"]

    def _arguments(self, method: str, arguments: tuple[Any, ...]) -> Any:
        return wire.to_wire(
            arguments + self.dialect.last_arguments(method), self.dialect.structs_as_arrays
        )

    def call(self, method: str, *arguments: Any, gives: Any = Any) -> Any:
        result = self.transport.call(method, *self._arguments(method, arguments))
        try:
            return wire.from_wire(result, gives, self.dialect.structs_as_arrays)
        except ValidationError as error:
            raise ValueError(
                f"the answer to {method} is not {self.dialect.title}'s: {error}"
            ) from error

    def start(self, method: str, *arguments: Any) -> None:
        self.transport.start(method, *self._arguments(method, arguments))

    def mode(self, vehicle: str) -> Mode:
        probes: dict[Mode, str] = {"Multirotor": "getMultirotorState", "Car": "getCarState"}
        for mode, method in probes.items():
            try:
                self.call(method, vehicle)
            except RefusedError:
                continue
            return mode
        return "ComputerVision"

    def origin(self, vehicle: str) -> np.ndarray:
        """Where a vehicle's own frame lies in the shared one. It must be standing still."""
        shared = self.call("simGetObjectPose", vehicle, gives=Pose).position
        own = self.call("simGetVehiclePose", vehicle, gives=Pose).position
        if np.isnan(shared.x_val):
            raise ValueError(
                f"AirSim lists the vehicle {vehicle!r}, but gives it no pose in the scene"
            )
        return shared.array() - own.array()

    def _pixels(self, response: ImageResponse) -> np.ndarray | None:
        shape = response.height, response.width
        if response.pixels_as_float:
            depth = np.array(response.image_data_float, np.float32)
            is_whole = depth.size == np.prod(shape) > 0
            return np.where(depth < FARTHEST_M, depth, np.inf).reshape(shape) if is_whole else None
        raw = np.frombuffer(response.image_data_uint8 or b"", np.uint8)
        if not raw.size == 3 * np.prod(shape) > 0:
            return None
        image = raw.reshape(*shape, 3)
        return image.copy() if self.dialect.is_cosys else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)

    def images(
        self, vehicle: str, camera: str, types: list[ImageType]
    ) -> tuple[list[np.ndarray], ImageResponse]:
        """RGB uint8, or metres with inf for the sky, all of one instant; and the first response."""
        annotation = "" if self.dialect.is_cosys else UNSET
        requests = [
            ImageRequest(camera, int(each), each == ImageType.DEPTH_PLANAR, False, annotation)
            for each in types
        ]
        for _ in range(CAPTURE_TRIES):  # AirSim returns an empty image now and then
            responses = self.call("simGetImages", requests, vehicle, gives=list[ImageResponse])
            whole = [image for image in map(self._pixels, responses) if image is not None]
            if len(whole) == len(types):
                return whole, responses[0]
        raise ConnectionError(f"the camera {camera!r} gave {CAPTURE_TRIES} empty images in a row")
