"""How AirSim and its two forks differ on the wire."""

from dataclasses import dataclass
from typing import Any, Literal

DialectName = Literal["airsim", "colosseum", "cosys"]

DEFAULT_PORT = 41451
ENDS_IN_ANNOTATION = frozenset({
    "simGetImage", "simAddDetectionFilterMeshName", "simSetDetectionFilterRadius",
    "simClearDetectionMeshNames", "simGetDetections",
})  # fmt: skip
ENDS_IN_EXTERNAL = ENDS_IN_ANNOTATION | {
    "simGetImages", "simGetCameraInfo", "simSetCameraPose", "simSetCameraFov",
    "simGetDistortionParams", "simSetDistortionParam",
}  # fmt: skip


@dataclass(frozen=True)
class Dialect:
    name: DialectName
    title: str
    version: int
    structs_as_arrays: bool = False

    @property
    def is_cosys(self) -> bool:
        """Raw pixels are RGB and not BGR, and segmentation is by instance."""
        return self.name == "cosys"

    def last_arguments(self, method: str) -> tuple[Any, ...]:
        """The ordinary values of the arguments that a method ends in, in this dialect alone."""
        if not self.is_cosys:
            return (False,) if method in ENDS_IN_EXTERNAL else ()
        if method == "simGetObjectPose":
            return (True,)  # in NED
        return ("",) if method in ENDS_IN_ANNOTATION else ()


DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect("airsim", "AirSim 1.8.1", 1),  # Colosseum too, before 2.3
        Dialect("colosseum", "Colosseum 2.3", 1, structs_as_arrays=True),
        Dialect("cosys", "Cosys-AirSim", 4),
    )
}
