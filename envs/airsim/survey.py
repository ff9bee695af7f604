"""Find out what a running AirSim offers, without changing it."""

import time
from typing import Any

import json5

from envs.airsim.client import Client
from envs.airsim.server.rigs import built_in_cameras
from envs.airsim.structs import ImageType
from envs.scene_file import SceneFile

TIMED_S = 1.0


def survey(client: Client, scene: SceneFile) -> dict[str, Any]:
    vehicles = client.call("listVehicles", gives=list[str])
    timed = (scene.vehicles or vehicles or [""])[0]
    # No call lists cameras, and asking for one that is absent can crash AirSim.
    listed = json5.loads(client.call("getSettingsString", gives=str) or "{}").get("Vehicles", {})
    mode, count = client.mode(timed), 0
    cameras = {
        name: [*built_in_cameras(mode) | listed.get(name, {}).get("Cameras", {})]
        for name in vehicles
    }
    (image,), _ = client.images(timed, scene.camera, [ImageType.SCENE])
    started = time.perf_counter()
    while (taken_s := time.perf_counter() - started) < TIMED_S:
        client.images(timed, scene.camera, [ImageType.SCENE])
        count += 1
    return {
        "dialect": client.dialect.name,
        "mode": mode,
        "vehicles": vehicles,
        "cameras": cameras,
        "width": image.shape[1],
        "height": image.shape[0],
        "images_per_s": count / taken_s,
    }
