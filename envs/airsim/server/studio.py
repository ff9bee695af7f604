"""Take pictures of the served world, from its vehicles' cameras and its external ones."""

from collections.abc import Callable

import numpy as np

from envs.airsim.server.objects import Objects
from envs.airsim.server.pictures import picture
from envs.airsim.server.rigs import Rig, rig_from, standard_name
from envs.airsim.server.vehicle import Vehicle
from envs.airsim.settings import Settings
from envs.airsim.structs import ImageType
from envs.backend import Camera, Frame
from envs.sim.camera import photograph
from envs.sim.embedded import EmbeddedBackend
from envs.sim.world import World


def image_type(number: int) -> ImageType:
    if number not in range(len(ImageType)):
        raise ValueError(f"image type {number} is not served; types 0 to 7 are")
    return ImageType(number)


def placement(rig: Rig, carrier: Vehicle | None) -> tuple[np.ndarray, np.ndarray]:
    """A camera's position and rotation in the shared frame."""
    if carrier is None:
        return rig.position, rig.rotation
    return rig.placed_on(carrier.position, carrier.rotation)


class Studio:
    def __init__(
        self,
        settings: Settings,
        backend: EmbeddedBackend,
        objects: Objects,
        world: Callable[[], World],
    ) -> None:
        self.mode, self.backend, self.objects, self.world = settings.mode, backend, objects, world
        external = dict(settings.external_cameras)
        for vehicle in settings.vehicles.values():
            external |= {
                name: camera for name, camera in vehicle.cameras.items() if camera.external
            }
        self.external = {
            name: rig_from(camera, settings.camera_defaults) for name, camera in external.items()
        }

    def rig(self, name: str, vehicle: Vehicle, external: bool) -> tuple[Rig, Vehicle | None]:
        """A camera, and the vehicle that carries it."""
        if external or (self.objects.dialect.is_cosys and name in self.external):
            if name not in self.external:
                known = ", ".join(self.external) or "none"
                raise ValueError(f"there is no external camera {name!r}; there are: {known}")
            return self.external[name], None
        if (name := standard_name(name, self.mode)) not in vehicle.rigs:
            known = ", ".join(vehicle.rigs)
            raise ValueError(f"{vehicle.name} has no camera {name!r}; it has: {known}")
        return vehicle.rigs[name], vehicle

    def frame(self, rig: Rig, carrier: Vehicle | None, camera: Camera) -> Frame:
        fleet, index = self.backend.fleet, carrier.index if carrier else None
        seed = int(fleet.seed[index or 0] + fleet.tick[index or 0])
        pose, geometry = placement(rig, carrier), self.backend.seen_by(index)
        return photograph(self.world(), camera, *pose, seed=seed, geometry=geometry, truth=True)

    def shoot(self, vehicle: Vehicle, name: str, kind: int) -> np.ndarray:
        rig, carrier = self.rig(name, vehicle, False)
        camera = rig.camera(kind)
        return picture(image_type(kind), camera, self.frame(rig, carrier, camera), self.objects)
