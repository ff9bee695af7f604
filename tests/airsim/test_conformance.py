"""Against the unmodified `airsim` and `cosysairsim` clients."""

import json
import sys

import gymnasium
import numpy as np
import pytest

import envs  # noqa: F401
from envs.airsim.backend import AirSimBackend
from envs.airsim.server import network
from envs.backend import Camera
from envs.scene_file import SceneFile
from tests.airsim.conftest import ROOT

CLIENTS = pytest.mark.parametrize(
    ("package", "dialect"), [("airsim", "airsim"), ("cosysairsim", "cosys")]
)
SETTINGS = {
    "fly": {},
    "images": {},
    "two_drones": {"stepped": False, "ClockSpeed": 4, "Vehicles": {"A": {}, "B": {"Y": 4}}},
    "car": {"SimMode": "Car"},
}


@CLIENTS
@pytest.mark.parametrize("script", SETTINGS)
def test_a_stock_client_runs_its_script(serve, stock, package, dialect, script):
    stock(package, script, serve(dialect, **SETTINGS[script]).port)


def canonical(value):
    if isinstance(value, dict):
        return {key: canonical(each) for key, each in sorted(value.items())}
    if isinstance(value, list):
        return [canonical(each) for each in value]
    return value if isinstance(value, str | bool) else round(value, 5) + 0.0


@CLIENTS
@pytest.mark.parametrize("mode", ["Multirotor", "Car"])
def test_our_requests_are_the_stock_clients(serve, stock, monkeypatch, package, dialect, mode):
    """Our backend and our server could share a misreading. The stock clients cannot share it."""
    heard, dispatch = [], network.dispatch

    def listen(sim, name, arguments):
        heard.append(json.dumps([name, canonical(arguments)]))
        return dispatch(sim, name, arguments)

    monkeypatch.setattr(network, "dispatch", listen)
    served = serve(dialect, SimMode=mode, Vehicles={"V": {}})
    origin = served.sim.vehicles["V"].origin
    backend = AirSimBackend(served.address, SceneFile(classes={"wall": ["panel_*"]}))
    backend.reset(0, origin + np.array([1, 2, -3]), np.pi / 2, 0)
    backend.capture(0, Camera(256, 144, 80, (0.5, 0, 0), pitch_deg=-30), boxes_of=[1])
    backend.sense()
    backend.command(np.array([[2, 0, -1, 0.4]]) * (mode == "Multirotor"))
    backend.advance(0.05)
    backend.close()
    ours, heard[:] = set(heard), []
    stock(package, f"same_calls_as_the_backend {mode}Client", served.port)
    probe = {json.dumps(["getMultirotorState", ["V"]])}  # how a car is told from a drone
    assert len(ours) > 25
    assert ours - set(heard) - probe == set()


def test_a_stock_client_can_be_the_transport(serve, stock, monkeypatch):
    served = serve()
    stock("airsim", "connect", served.port)  # skips where the client is not installed
    monkeypatch.setattr(
        sys, "path", [*sys.path, *map(str, ROOT.glob(".venv-airsim/lib/*/site-packages"))]
    )
    import airsim

    client = airsim.MultirotorClient("127.0.0.1", served.port)
    with gymnasium.make("Skyloop/ForestTrail-v0", backend=client) as env:
        env.reset(seed=0)
        for _ in range(20):
            observation, *_, info = env.step(np.float32([1, 0, 0]))
        assert observation["image"].shape == (180, 320, 3)
        assert info["along_m"] == pytest.approx(3.6, abs=0.3)
        assert client.simIsPause()
    assert not client.simIsPause()
