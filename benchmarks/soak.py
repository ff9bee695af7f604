"""`python -m benchmarks.soak [MINUTES]`: the server's memory under mixed and careless use."""

import socket
import time
from contextlib import closing, suppress

import cyclopts
import numpy as np
import psutil

from benchmarks.airsim import served
from envs.airsim.client import Client
from envs.airsim.structs import ImageRequest, Pose, Vec3, YawMode

SETTINGS = '{"DefaultSensors": {"lidar": {"SensorType": 6, "Enabled": true}}}'


def _visit(port: int, rng: np.random.Generator) -> None:
    """One client, which leaves in mid-move, and one that sends noise."""
    client = Client(f"airsim://127.0.0.1:{port}", 30)
    with closing(client.transport):
        client.call("reset")
        client.call("enableApiControl", True, "")
        client.call("simEnableWeather", True)
        client.call("simSetWeatherParameter", int(rng.integers(8)), rng.uniform(0, 0.3))
        name = client.call(
            "simSpawnObject", "", "Cube", Pose(Vec3(5, 0, -2)), Vec3(1, 1, 1), False, False
        )
        for _ in range(5):
            client.start("moveByVelocity", *rng.normal(0, 2, 2), -1, 100, 0, YawMode(True, 40), "")
            client.call(
                "simGetImages",
                [ImageRequest("0", kind, kind == 1, kind > 4) for kind in range(8)],
                "",
            )
            client.call("getLidarData", "", "")
            client.call("getMultirotorState", "")
        client.call("simDestroyObject", name)
        client.start("simGetImages", [ImageRequest()] * 8, "")
    with socket.create_connection(("127.0.0.1", port)) as noisy, suppress(OSError):
        noisy.sendall(rng.bytes(int(rng.integers(1, 100_000))))


def main(minutes: int = 10) -> None:
    rng, visits = np.random.default_rng(0), 0
    with served(SETTINGS) as (process, port):
        started = time.monotonic()
        for minute in range(1, minutes + 1):
            while time.monotonic() < started + 60 * minute:
                _visit(port, rng)
                visits += 1
                time.sleep(0.3)
            resident_mb = psutil.Process(process).memory_info().rss / 1e6
            print(f"minute {minute}: {resident_mb:.1f} MB after {visits} visits", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
