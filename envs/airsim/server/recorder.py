"""Write `airsim_rec.txt` and its images."""

import logging
import re
import time
from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import count
from pathlib import Path

import msgspec
import numpy as np

from envs.airsim.server.pictures import as_floats, as_png, as_rgb
from envs.airsim.server.vehicle import Vehicle
from envs.airsim.settings import RecordedCamera, Recording

COLUMNS = "VehicleName TimeStamp POS_X POS_Y POS_Z Q_W Q_X Q_Y Q_Z"
CAR_COLUMNS = "Throttle Steering Brake Gear Handbrake RPM Speed"
HOME = Path("~", "Documents", "AirSim")

log = logging.getLogger(__name__)


def _encoded(image: np.ndarray, camera: RecordedCamera) -> tuple[str, bytes]:
    size = b"%d %d\n" % image.shape[1::-1]
    if camera.pixels_as_float:  # top row first, as AirSim writes it
        return "pfm", b"Pf\n" + size + b"-1\n" + as_floats(image).astype("<f4").tobytes()
    if camera.compress:
        return "png", as_png(image)
    return "ppm", b"P6\n" + size + b"255\n" + as_rgb(image).tobytes()


class Recorder:
    def __init__(
        self,
        settings: Recording,
        shoot: Callable[[Vehicle, str, int], np.ndarray],
        has_cars: bool,
    ) -> None:
        self.settings, self.shoot, self.has_cars = settings, shoot, has_cars
        self.folder: Path | None = None
        self._due_ns = 0
        self._last = dict[str, tuple[float, ...]]()

    def start(self) -> None:
        if self.folder:
            return
        parent = Path(self.settings.folder or HOME).expanduser()
        stamp = f"{datetime.now():%Y-%m-%d-%H-%M-%S}"
        folder = next(
            f for n in count() if not (f := parent / (stamp + f"-{n}" * bool(n))).exists()
        )
        (folder / "images").mkdir(parents=True)
        header = [*COLUMNS.split(), *(CAR_COLUMNS.split() if self.has_cars else ()), "ImageFile"]
        (folder / "airsim_rec.txt").write_text("\t".join(header) + "\n")
        self.folder, self._due_ns, self._last = folder, 0, {}
        log.info("Recording to %s", folder)

    def stop(self) -> None:
        self.folder = None

    def _row(self, folder: Path, vehicle: Vehicle, pose: tuple[float, ...], now_ns: int) -> str:
        files = []
        for camera in self.settings.cameras or [RecordedCamera()]:
            if camera.vehicle_name in ("", vehicle.name):
                name = camera.camera_name if camera.camera_id is None else str(camera.camera_id)
                suffix, content = _encoded(self.shoot(vehicle, name, camera.image_type), camera)
                stem = re.sub(
                    r"[^\w-]",
                    "_",
                    f"img_{vehicle.name}_{name}_{camera.image_type}_{time.time_ns()}",
                )
                files.append(f"{stem}.{suffix}")
                (folder / "images" / files[-1]).write_bytes(content)
        numbers = [*pose, *(vehicle.dashboard if self.has_cars else ())]
        return "\t".join(
            [
                vehicle.name,
                str(now_ns // 1_000_000),
                *(f"{n:.7g}" for n in numbers),
                ";".join(files),
            ]
        )

    def sample(self, vehicles: Iterable[Vehicle], now_ns: int) -> None:
        if not (folder := self.folder) or now_ns < self._due_ns:
            return
        interval_ns = int(min(self.settings.record_interval, 1e6) * 1e9)
        self._due_ns = (
            max(self._due_ns + interval_ns, now_ns) if self._due_ns else now_ns + interval_ns
        )
        try:
            for vehicle in vehicles:
                pose = sum(map(msgspec.structs.astuple, msgspec.structs.astuple(vehicle.pose)), ())
                if not (
                    self.settings.record_on_move
                    and np.allclose(self._last.get(vehicle.name, np.inf), pose, 0, 1e-4)
                ):
                    self._last[vehicle.name] = pose
                    with (folder / "airsim_rec.txt").open("a", encoding="utf-8") as file:
                        file.write(self._row(folder, vehicle, pose, now_ns) + "\n")
        except (OSError, ValueError) as error:
            log.error("The recording stopped: %s", error)
            self.stop()
